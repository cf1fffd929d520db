/* The equations of motion: twins in rigid_body.py and puppet.py. */
#include "kernel.h"

/* A point's position, velocity, and the acceleration that the spins alone cause. */
static Mat carried_by(Mat origin, Mat rotation, Vec spin, Vec lever) {
    Vec arm = rotate(rotation, lever), sweep = cross(spin, arm);
    return (Mat){add(origin.x, arm), add(origin.y, sweep), add(origin.z, cross(spin, sweep))};
}

static void put_point(double *points, int i, Mat point, Mat shift) {
    put(points, 3 * i, add(point.x, shift.x));
    put(points, 3 * i + 1, add(point.y, shift.y));
    put(points, 3 * i + 2, add(point.z, shift.z));
}

static Vec own_momentum(const Model *m, In rotations, In spins, int i) {
    Vec spin = unrotate(mat_at(rotations, i), vec_at(spins, i)), own = vec_at(m->inertias, i);
    return rotate(mat_at(rotations, i), vec(own.x * spin.x, own.y * spin.y, own.z * spin.z));
}

Vec move_bodies(const Model *m, In rotations, In spins, Mat *origins, Mat *centres, Mat *mean) {
    origins[0] = *mean = (Mat){{0}};
    EACH(j, m->joints) {
        int p = parent_of(m, j);
        Vec lever = vec_at(m->joints_in_parent, j + 1);
        origins[j + 1] = carried_by(origins[p], mat_at(rotations, p), vec_at(spins, p), lever);
    }
    EACH(i, m->count) {
        Mat c = carried_by(origins[i], mat_at(rotations, i), vec_at(spins, i), vec_at(m->centres, i));
        double share = m->masses[i] / m->mass;
        centres[i] = c;
        *mean = (Mat){add(mean->x, scale(share, c.x)), add(mean->y, scale(share, c.y)),
                      add(mean->z, scale(share, c.z))};
    }
    Vec momentum = {0};
    EACH(i, m->count) {
        Vec orbiting = cross(sub(centres[i].x, mean->x), sub(centres[i].y, mean->y));
        momentum = add(momentum, add(own_momentum(m, rotations, spins, i), scale(m->masses[i], orbiting)));
    }
    return momentum;
}

static void fill_mass(const Model *m, In rotations, double *mass) {
    int n = m->count, width = 3 * n;
    EACH(k, n) EACH(l, k + 1) {
        Mat turned = product(mat_at(rotations, k), mat_at(m->moments, k * n + l));
        Mat s = product(turned, inverse(mat_at(rotations, l)));
        double trace = s.x.x + s.y.y + s.z.z;
        double block[3][3] = {{trace - s.x.x, -s.y.x, -s.z.x},
                              {-s.x.y, trace - s.y.y, -s.z.y},
                              {-s.x.z, -s.y.z, trace - s.z.z}};
        if (k == l) {
            In r = rotations + 9 * k, own = m->inertias + 3 * k;
            EACH(a, 3) EACH(b, 3) EACH(c, 3) block[a][b] += r[3 * a + c] * own[c] * r[3 * b + c];
        }
        EACH(a, 3) EACH(b, 3) {
            mass[(3 * k + a) * width + 3 * l + b] = block[a][b];
            mass[(3 * l + b) * width + 3 * k + a] = block[a][b];
        }
    }
}

EXPORT void equations(In model, In rotations, In spins, In com, In com_velocity, Out out) {
    Model m = model_of(model);
    int n = m.count;
    double *origins = out, *balls = origins + 9 * n, *mass = balls + 9 * m.balls;
    double *bias = mass + 9 * n * n, *momentum = bias + 3 * n;

    Mat from_root[n], centres[n], mean;
    put(momentum, 0, move_bodies(&m, rotations, spins, from_root, centres, &mean));
    Mat shift = {sub(vec_at(com, 0), mean.x), sub(vec_at(com_velocity, 0), mean.y), scale(-1, mean.z)};
    EACH(i, n) put_point(origins, i, from_root[i], shift);
    EACH(ball, m.balls) {
        int i = (int)m.ball_bodies[ball];
        Vec lever = vec_at(m.ball_centres, ball);
        put_point(balls, ball, carried_by(from_root[i], mat_at(rotations, i), vec_at(spins, i), lever), shift);
    }

    fill_mass(&m, rotations, mass);
    EACH(k, n) {
        Mat rotation = mat_at(rotations, k);
        Vec torque = cross(vec_at(spins, k), own_momentum(&m, rotations, spins, k));
        EACH(i, n) {
            Vec arm = rotate(rotation, vec_at(m.levers, k * n + i));
            torque = add(torque, cross(arm, scale(m.masses[i], sub(centres[i].z, mean.z))));
        }
        put(bias, k, torque);
    }
}

EXPORT void blend_rows(In model, In rotations, In blends, In sizes, Out rows) {
    Model m = model_of(model);
    EACH(point, (int)sizes[0]) {
        double *x = rows + 3 * point * m.width, *y = x + m.width, *z = y + m.width;
        Vec levers[m.count];
        memset(levers, 0, sizeof levers);
        EACH(ball, m.balls) {
            double share = blends[point * m.balls + ball];
            if (share != 0) EACH(k, m.count)
                levers[k] = add(levers[k], scale(share, vec_at(m.ball_levers, k * m.balls + ball)));
        }
        put(x, 0, vec(1, 0, 0)), put(y, 0, vec(0, 1, 0)), put(z, 0, vec(0, 0, 1));
        EACH(k, m.count) {
            Mat block = skew(scale(-1, rotate(mat_at(rotations, k), levers[k])));
            put(x, k + 1, block.x), put(y, k + 1, block.y), put(z, k + 1, block.z);
        }
    }
}

EXPORT void read_links(In model, In links, Out out) {
    Model m = model_of(model);
    double *rotations = out, *spins = rotations + 9 * m.count, *com = spins + 3 * m.count;
    double *centres = com + 6;
    memset(com, 0, 6 * sizeof(double));
    EACH(i, m.count) {
        In row = links + 13 * i;
        double x = row[6], y = row[7], z = row[8], w = row[9], d = w * w - x * x - y * y - z * z;
        put(rotations, 3 * i, vec(d + 2 * x * x, 2 * (x * y - z * w), 2 * (x * z + y * w)));
        put(rotations, 3 * i + 1, vec(2 * (x * y + z * w), d + 2 * y * y, 2 * (y * z - x * w)));
        put(rotations, 3 * i + 2, vec(2 * (x * z - y * w), 2 * (y * z + x * w), d + 2 * z * z));
        put(spins, i, vec_at(row + 10, 0));
        EACH(k, 6) centres[6 * i + k] = row[k], com[k] += m.masses[i] * row[k];
    }
    EACH(k, 6) com[k] /= m.mass;
}

void solve_in_place(int size, double *matrix, double *right) {
    EACH(k, size) {
        int best = k;
        for (int i = k + 1; i < size; i++)
            if (fabs(matrix[i * size + k]) > fabs(matrix[best * size + k])) best = i;
        double *pivot = matrix + k * size, *other = matrix + best * size, swapped;
        if (best != k) {
            EACH(j, size) swapped = pivot[j], pivot[j] = other[j], other[j] = swapped;
            swapped = right[k], right[k] = right[best], right[best] = swapped;
        }
        for (int i = k + 1; i < size; i++) {
            double *row = matrix + i * size, factor = row[k] / pivot[k];
            for (int j = k + 1; j < size; j++) row[j] -= factor * pivot[j];
            right[i] -= factor * right[k];
        }
    }
    for (int k = size - 1; k >= 0; k--) {
        for (int j = k + 1; j < size; j++) right[k] -= matrix[k * size + j] * right[j];
        right[k] /= matrix[k * size + k];
    }
}
