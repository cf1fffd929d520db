/* What every part of the kernel shares. Each exported function has a NumPy twin of the same name,
 * which says what it means; here there are only the arithmetic and the layout.
 *
 * Every argument is an array of doubles in C order. The last is the output, with its parts one
 * after another. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#ifdef _WIN32
#define EXPORT __declspec(dllexport)
#else
#define EXPORT __attribute__((visibility("default")))
#endif

#define EACH(i, count) for (int i = 0; i < (count); i++)

typedef const double *In;
typedef double *restrict Out;
typedef struct { double x, y, z; } Vec;
typedef struct { Vec x, y, z; } Mat; /* rows */

static inline Vec vec(double x, double y, double z) { return (Vec){x, y, z}; }
static inline Vec add(Vec a, Vec b) { return vec(a.x + b.x, a.y + b.y, a.z + b.z); }
static inline Vec sub(Vec a, Vec b) { return vec(a.x - b.x, a.y - b.y, a.z - b.z); }
static inline Vec scale(double k, Vec a) { return vec(k * a.x, k * a.y, k * a.z); }
static inline double dot(Vec a, Vec b) { return a.x * b.x + a.y * b.y + a.z * b.z; }
static inline double length(Vec a) { return sqrt(dot(a, a)); }
static inline double most(double a, double b) { return a > b ? a : b; }
static inline double least(double a, double b) { return a < b ? a : b; }
static inline Vec cross(Vec a, Vec b) {
    return vec(a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x);
}
static inline Vec capped(Vec a, double longest) {
    return scale(least(1, longest / (length(a) + 1e-12)), a);
}

static inline Vec rotate(Mat m, Vec a) { return vec(dot(m.x, a), dot(m.y, a), dot(m.z, a)); }
static inline Vec unrotate(Mat m, Vec a) {
    return add(add(scale(a.x, m.x), scale(a.y, m.y)), scale(a.z, m.z));
}
static inline Mat product(Mat a, Mat b) {
    return (Mat){unrotate(b, a.x), unrotate(b, a.y), unrotate(b, a.z)};
}
static inline Mat inverse(Mat m) {
    return (Mat){{m.x.x, m.y.x, m.z.x}, {m.x.y, m.y.y, m.z.y}, {m.x.z, m.y.z, m.z.z}};
}
static inline Mat skew(Vec a) { return (Mat){{0, -a.z, a.y}, {a.z, 0, -a.x}, {-a.y, a.x, 0}}; }

static inline Mat from_vector(Vec a) {
    double half = length(a) / 2 + 1e-20, w = cos(half);
    Vec q = scale(sin(half) / half / 2, a);
    double d = w * w - dot(q, q);
    return (Mat){add(scale(2 * q.x, q), vec(d, -2 * w * q.z, 2 * w * q.y)),
                 add(scale(2 * q.y, q), vec(2 * w * q.z, d, -2 * w * q.x)),
                 add(scale(2 * q.z, q), vec(-2 * w * q.y, 2 * w * q.x, d))};
}

/* The rotation vector, no longer than a half turn, by way of the safest quaternion. */
static inline Vec to_vector(Mat m) {
    double outer[4][4] = {{1 + m.x.x - m.y.y - m.z.z, m.x.y + m.y.x, m.x.z + m.z.x, m.z.y - m.y.z},
                          {m.x.y + m.y.x, 1 - m.x.x + m.y.y - m.z.z, m.y.z + m.z.y, m.x.z - m.z.x},
                          {m.x.z + m.z.x, m.y.z + m.z.y, 1 - m.x.x - m.y.y + m.z.z, m.y.x - m.x.y},
                          {m.z.y - m.y.z, m.x.z - m.z.x, m.y.x - m.x.y, 1 + m.x.x + m.y.y + m.z.z}};
    int best = 0;
    EACH(i, 4) if (outer[i][i] > outer[best][best]) best = i;
    Vec axis = scale(copysign(1, outer[best][3]), vec(outer[best][0], outer[best][1], outer[best][2]));
    double sine = length(axis) + 1e-20;
    return scale(2 * atan2(sine, fabs(outer[best][3])) / sine, axis);
}

static inline Vec vec_at(In values, int i) {
    return vec(values[3 * i], values[3 * i + 1], values[3 * i + 2]);
}
static inline Mat mat_at(In values, int i) {
    return (Mat){vec_at(values, 3 * i), vec_at(values, 3 * i + 1), vec_at(values, 3 * i + 2)};
}
static inline void put(double *values, int i, Vec a) {
    values[3 * i] = a.x, values[3 * i + 1] = a.y, values[3 * i + 2] = a.z;
}
static inline void put_mat(double *values, int i, Mat m) {
    put(values, 3 * i, m.x), put(values, 3 * i + 1, m.y), put(values, 3 * i + 2, m.z);
}
static inline void add_to(double *values, int i, Vec a) { put(values, i, add(vec_at(values, i), a)); }

/* As `Model.packed` lays it out. Joint j holds body j + 1. */
typedef struct {
    int count, joints, balls, width; /* `width` is that of all accelerations */
    double mass, gravity;
    In parents, masses, inertias, centres, joints_in_parent, carried, subtree, levers, moments;
    In ball_bodies, ball_centres, ball_levers, neutral, lower, upper;
} Model;

static inline In take(In *from, int size) { return (*from += size) - size; }

static inline Model model_of(In packed) {
    int n = (int)packed[0], balls = (int)packed[1], joints = n - 1;
    Model m = {n, joints, balls, 3 + 3 * n, packed[2], packed[3]};
    packed += 4;
    m.parents = take(&packed, joints), m.masses = take(&packed, n);
    m.inertias = take(&packed, 3 * n), m.centres = take(&packed, 3 * n);
    m.joints_in_parent = take(&packed, 3 * n), m.carried = take(&packed, 3 * n);
    m.subtree = take(&packed, n * n), m.levers = take(&packed, 3 * n * n);
    m.moments = take(&packed, 9 * n * n), m.ball_bodies = take(&packed, balls);
    m.ball_centres = take(&packed, 3 * balls), m.ball_levers = take(&packed, 3 * n * balls);
    m.neutral = take(&packed, 9 * joints), m.lower = take(&packed, 3 * joints);
    m.upper = take(&packed, 3 * joints);
    return m;
}

static inline int parent_of(const Model *m, int joint) { return (int)m->parents[joint]; }

/* Child minus parent. */
static inline Vec across(const Model *m, In per_body, int joint) {
    return sub(vec_at(per_body, joint + 1), vec_at(per_body, parent_of(m, joint)));
}

/* Fills in the motion of the origins, the centres and their mean, each from the root's origin, as
 * `Dynamics.origins` has it. Returns the angular momentum. */
Vec move_bodies(const Model *m, In rotations, In spins, Mat *origins, Mat *centres, Mat *mean);

EXPORT void blend_rows(In model, In rotations, In blends, In sizes, Out rows);

/* Solves `matrix @ x = right` in place of `right`, by elimination, and spoils the matrix. */
void solve_in_place(int size, double *matrix, double *right);
