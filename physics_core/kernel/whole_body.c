/* The whole-body solve: the twin is `_Solver` in whole_body/solver.py. */
#include "kernel.h"

enum { EDGES = 6, CAP_ROUNDS = 3, MOST_BEFORE_HOLDING = 14 };

typedef struct {
    Model m;
    In rotations, com, origins, mass, bias, caps;
    int contacts;
    In bodies, points, cones;
    double most_force, most_torque, tolerated, enough; /* of the assist */
    In freest;
    double *cost, *wish;
    int count, stride; /* the balances, and the room for them in `edges` */
    double *rows, *constants, *edges, *ease;
    double *factor, *responses;
    double *torques, *accelerations, *forces, *assist, *assisted, *strain;
} Problem;

static double inner(int size, In a, In b) {
    double even = 0, odd = 0;
    int i = 0;
    for (; i + 1 < size; i += 2) even += a[i] * b[i], odd += a[i + 1] * b[i + 1];
    return even + odd + (i < size ? a[i] * b[i] : 0);
}

static void add_scaled(int size, Out to, double factor, In from) { EACH(i, size) to[i] += factor * from[i]; }

/* Only the upper triangle of the cost is kept. */
static void add_task(Problem *p, In row, double wanted, double weight) {
    int width = p->m.width, end = width;
    while (end > 0 && row[end - 1] == 0) end--;
    EACH(i, end) if (row[i] != 0) {
        add_scaled(end - i, p->cost + i * width + i, weight * row[i], row + i);
        p->wish[i] += weight * row[i] * wanted;
    }
}

/* U'·D·U, with 1/D on the diagonal and D·U right of it. */
static void factorise(int size, double *a) {
    EACH(k, size) {
        double *pivot = a + k * size;
        pivot[k] = 1 / pivot[k];
        for (int i = k + 1; i < size; i++) add_scaled(size - i, a + i * size + i, -pivot[i] * pivot[k], pivot + i);
    }
}

static void respond(int size, In a, double *x) {
    EACH(k, size) add_scaled(size - k - 1, x + k + 1, -x[k] * a[k * size + k], a + k * size + k + 1);
    for (int k = size - 1; k >= 0; k--)
        x[k] = (x[k] - inner(size - k - 1, a + k * size + k + 1, x + k + 1)) * a[k * size + k];
}

static double height(const Problem *p, In give, In wanted, In y) {
    double sum = 0;
    EACH(i, p->count) sum += y[i] * (inner(p->count, give + i * p->count, y) - 2 * wanted[i]);
    EACH(e, EDGES * p->contacts) {
        double pressed = most(inner(p->count, p->edges + e * p->stride, y), 0);
        sum += p->ease[e / EDGES] * pressed * pressed;
    }
    return sum;
}

/* Returns whether any edge changed. */
static int find_pressing(const Problem *p, In y, char *pressing) {
    int changed = 0;
    EACH(e, EDGES * p->contacts) {
        char now = inner(p->count, p->edges + e * p->stride, y) > 0;
        changed |= now != pressing[e], pressing[e] = now;
    }
    return changed;
}

static void least_strain(const Problem *p, In give, In wanted, double *strain) {
    int count = p->count;
    double matrix[count * count], better[count];
    char pressing[EDGES * p->contacts + 1];
    memset(pressing, 0, sizeof pressing);
    find_pressing(p, strain, pressing);
    EACH(attempt, 30) {
        memcpy(matrix, give, sizeof matrix), memcpy(better, wanted, sizeof better);
        EACH(e, EDGES * p->contacts) if (pressing[e]) {
            In edge = p->edges + e * p->stride;
            EACH(i, count) add_scaled(count, matrix + i * count, p->ease[e / EDGES] * edge[i], edge);
        }
        solve_in_place(count, matrix, better);
        int changed = find_pressing(p, better, pressing);
        if (changed && attempt > 3) {
            double before = height(p, give, wanted, strain);
            for (int cut = 0; cut < 12 && !(height(p, give, wanted, better) < before); cut++)
                EACH(i, count) better[i] = strain[i] + 0.4 * (better[i] - strain[i]);
            find_pressing(p, better, pressing);
        }
        memcpy(strain, better, sizeof better);
        if (!changed) return;
    }
}

static void with_assist(Problem *p, In give, In wanted, double *strain) {
    const Model *m = &p->m;
    int count = p->count;
    double shortfall = 0;
    EACH(i, count) shortfall += strain[i] * inner(count, give + i * count, strain);
    double lacking = least(sqrt(most(shortfall, 0) / m->mass), p->enough) - p->tolerated;
    if (!(*p->assisted = lacking > 0)) return;

    Vec pelvis = {0};
    EACH(k, m->count) pelvis = add(pelvis, rotate(mat_at(p->rotations, k), vec_at(m->levers, k * m->count)));
    Mat lever = skew(pelvis);
    double effect[6][6] = {{0}}, willing[6][6], eased[count * count], less[count], bounded[6];
    EACH(i, 6) effect[i][i] = 1;
    put(effect[3], 0, lever.x), put(effect[4], 0, lever.y), put(effect[5], 0, lever.z);
    double freely = lacking / (p->enough - p->tolerated);
    EACH(i, 6) EACH(j, 6) willing[i][j] = freely * inner(6, p->freest + 6 * i, effect[j]);
    memcpy(eased, give, sizeof eased);
    EACH(i, 6) EACH(k, 6) add_scaled(6, eased + i * count, effect[i][k], willing[k]);
    least_strain(p, eased, wanted, strain);
    EACH(i, 6) p->assist[i] = inner(6, willing[i], strain);
    put(bounded, 0, capped(vec_at(p->assist, 0), p->most_force));
    put(bounded, 1, capped(vec_at(p->assist, 1), p->most_torque));
    if (!memcmp(bounded, p->assist, sizeof bounded)) return;
    memcpy(p->assist, bounded, sizeof bounded), memcpy(less, wanted, sizeof less);
    EACH(i, 6) less[i] -= inner(6, effect[i], bounded);
    least_strain(p, give, less, strain);
}

/* Per body, the first moment about its origin of all that it carries. */
static void carried_moments(const Problem *p, Vec *moments) {
    EACH(i, p->m.count) moments[i] = rotate(mat_at(p->rotations, i), vec_at(p->m.carried, i));
    for (int j = p->m.joints - 1; j >= 0; j--)
        moments[parent_of(&p->m, j)] = add(moments[parent_of(&p->m, j)], moments[j + 1]);
}

static void inverse_dynamics(Problem *p) {
    const Model *m = &p->m;
    int size = 3 * m->count;
    double torques[size], forces[size];
    Vec carried[m->count], lifted = add(vec_at(p->accelerations, 0), vec(0, 0, m->gravity));
    carried_moments(p, carried);
    EACH(i, size) torques[i] = inner(size, p->mass + i * size, p->accelerations + 3) + p->bias[i], forces[i] = 0;
    EACH(c, p->contacts) {
        add_to(forces, (int)p->bodies[c], vec_at(p->forces, c));
        add_to(torques, (int)p->bodies[c], cross(vec_at(p->forces, c), vec_at(p->points, c)));
    }
    for (int j = m->joints - 1; j >= 0; j--) {
        Vec torque = vec_at(torques, j + 1), force = vec_at(forces, j + 1);
        add_to(torques, parent_of(m, j), torque), add_to(forces, parent_of(m, j), force);
        torque = add(torque, cross(carried[j + 1], lifted));
        put(p->torques, j, add(torque, cross(vec_at(p->origins, 3 * (j + 1)), force)));
    }
}

/* The responses to the wish and to the first `known` balances are in place already. */
static void solve_once(Problem *p, int known) {
    int width = p->m.width, count = p->count;
    double give[count * count], wanted[count], strain[count], *to_rows = p->responses + width;
    for (int i = known; i < count; i++) {
        memcpy(to_rows + i * width, p->rows + i * width, width * sizeof(double));
        respond(width, p->factor, to_rows + i * width);
    }
    EACH(i, count) {
        EACH(j, i + 1) give[i * count + j] = give[j * count + i] = inner(width, p->rows + i * width, to_rows + j * width);
        wanted[i] = inner(width, p->rows + i * width, p->responses) + p->constants[i];
        strain[i] = i < 6 ? p->strain[i] : 0;
        give[i * count + i] += i < 6 ? 0 : 1e-3;
    }
    least_strain(p, give, wanted, strain);
    if (p->most_force >= 0) with_assist(p, give, wanted, strain);
    EACH(c, p->contacts) {
        Vec force = {0};
        for (int e = EDGES * c; e < EDGES * (c + 1); e++) {
            double size = p->ease[c] * most(inner(count, p->edges + e * p->stride, strain), 0);
            force = add(force, scale(size, vec_at(p->edges + e * p->stride, 0)));
        }
        put(p->forces, c, force);
    }
    memcpy(p->accelerations, p->responses, width * sizeof(double));
    EACH(i, count) add_scaled(width, p->accelerations, -strain[i], to_rows + i * width);
    memcpy(p->strain, strain, 6 * sizeof(double));
    inverse_dynamics(p);
}

static void hold(Problem *p, int joint, Vec axis) {
    const Model *m = &p->m;
    int size = 3 * m->count, index = p->count++;
    double *row = p->rows + index * m->width;
    In subtree = m->subtree + (joint + 1) * m->count;
    Vec moments[m->count], origin = vec_at(p->origins, 3 * (joint + 1));
    carried_moments(p, moments);
    put(row, 0, cross(axis, moments[joint + 1]));
    p->constants[index] = m->gravity * row[2] - p->caps[joint];
    EACH(k, m->count) if (subtree[k]) {
        add_scaled(size, row + 3, axis.x, p->mass + 3 * k * size);
        add_scaled(size, row + 3, axis.y, p->mass + (3 * k + 1) * size);
        add_scaled(size, row + 3, axis.z, p->mass + (3 * k + 2) * size);
        p->constants[index] += dot(axis, vec_at(p->bias, k));
    }
    EACH(e, EDGES * p->contacts) if (subtree[(int)p->bodies[e / EDGES]]) {
        double *edge = p->edges + e * p->stride;
        edge[index] = dot(vec_at(edge, 0), cross(axis, sub(vec_at(p->points, e / EDGES), origin)));
    }
}

static void solve_capped(Problem *p) {
    int width = p->m.width, known = 0;
    memcpy(p->factor, p->cost, width * width * sizeof(double));
    memcpy(p->responses, p->wish, width * sizeof(double));
    factorise(width, p->factor);
    respond(width, p->factor, p->responses);
    EACH(round, CAP_ROUNDS) {
        solve_once(p, known);
        if ((known = p->count) > MOST_BEFORE_HOLDING) break;
        EACH(j, p->m.joints) {
            Vec torque = vec_at(p->torques, j);
            if (length(torque) > 1.03 * p->caps[j]) hold(p, j, scale(1 / length(torque), torque));
        }
        if (p->count == known) break;
    }
    EACH(j, p->m.joints) put(p->torques, j, capped(vec_at(p->torques, j), p->caps[j]));
}

static void pose(Problem *p, In pulls, In yielding, In clip_turning, In readiness, double ease, int shared) {
    const Model *m = &p->m;
    int width = m->width, size = 3 * m->count;
    EACH(i, size) {
        memcpy(p->cost + (3 + i) * width + 3, p->mass + i * size, size * sizeof(double));
        p->wish[3 + i] = inner(size, p->mass + i * size, clip_turning);
        add_scaled(size, p->rows + (3 + i % 3) * width + 3, 1, p->mass + i * size);
        p->constants[3 + i % 3] += p->bias[i];
    }
    EACH(j, m->joints) {
        int parent = parent_of(m, j) + 1, child = j + 2;
        Vec torque = add(vec_at(pulls, j), scale(yielding[j], across(m, clip_turning, j)));
        add_to(p->wish, child, torque), add_to(p->wish, parent, scale(-1, torque));
        EACH(a, 3) {
            p->cost[(3 * child + a) * (width + 1)] += yielding[j];
            p->cost[(3 * parent + a) * (width + 1)] += yielding[j];
            p->cost[(3 * parent + a) * width + 3 * child + a] -= yielding[j];
        }
    }
    EACH(a, 3) p->rows[a * width + a] = m->mass;
    p->constants[2] = m->mass * m->gravity;
    EACH(c, p->contacts) {
        p->ease[c] = ease * m->mass * readiness[c];
        EACH(k, EDGES) {
            Vec force = vec_at(p->cones, shared ? k : EDGES * c + k);
            double *edge = p->edges + (EDGES * c + k) * p->stride;
            put(edge, 0, force), put(edge, 1, cross(force, sub(vec_at(p->com, 0), vec_at(p->points, c))));
        }
    }
}

static double *carve(double **from, int size) { return (*from += size) - size; }

/* `sizes`: tasks, stops, contacts, whether they share one cone, the contacts' ease; then the
 * assist's most force (negative for none), most torque, and its two thresholds. */
EXPORT void solve_whole_body(In model, In rotations, In com, In origins, In mass, In bias, In pulls,
                             In yielding, In clip_turning, In rows, In wanted, In weights, In bodies,
                             In points, In readiness, In cones, In freest, In caps, In guess, In sizes,
                             double *out) {
    Problem p = {model_of(model), rotations, com, origins, mass, bias, caps, (int)sizes[2], bodies,
                 points, cones, sizes[5], sizes[6], sizes[7], sizes[8], freest};
    int width = p.m.width, tasks = (int)sizes[0], stops = (int)sizes[1], locking = 0;
    p.count = 6, p.stride = MOST_BEFORE_HOLDING + p.m.joints;
    int balances = p.stride * (2 * width + 1 + EDGES * p.contacts);
    double *memory = calloc(2 * width * (width + 1) + balances + p.contacts, sizeof(double)), *spare = memory;
    if (!memory) abort();
    p.cost = carve(&spare, width * width), p.wish = carve(&spare, width);
    p.factor = carve(&spare, width * width), p.responses = carve(&spare, (p.stride + 1) * width);
    p.rows = carve(&spare, p.stride * width), p.constants = carve(&spare, p.stride);
    p.edges = carve(&spare, EDGES * p.contacts * p.stride), p.ease = spare;
    p.torques = carve(&out, 3 * p.m.joints), p.accelerations = carve(&out, width);
    p.forces = carve(&out, 3 * p.contacts), p.assist = carve(&out, 6);
    p.strain = carve(&out, 6), p.assisted = out;
    memcpy(p.strain, guess, 6 * sizeof(double));
    *p.assisted = 0;

    pose(&p, pulls, yielding, clip_turning, readiness, sizes[4], (int)sizes[3]);
    EACH(t, tasks) add_task(&p, rows + t * width, wanted[t], weights[t]);
    solve_capped(&p);
    for (int t = tasks; t < tasks + stops; t++)
        if (inner(width, rows + t * width, p.accelerations) > wanted[t])
            add_task(&p, rows + t * width, wanted[t], weights[t]), locking = 1;
    if (locking) solve_capped(&p);
    free(memory);
}
