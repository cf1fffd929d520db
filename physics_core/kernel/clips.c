/* Work on whole clips: twins in rigid_body.py, signals.py and self_collision.py. */
#include "kernel.h"

EXPORT void angular_momenta(In model, In rotations, In spins, In samples, Out momenta) {
    Model m = model_of(model);
    Mat from_root[m.count], centres[m.count], mean;
    EACH(t, (int)*samples) {
        In turn = rotations + 9 * m.count * t, spin = spins + 3 * m.count * t;
        put(momenta, t, move_bodies(&m, turn, spin, from_root, centres, &mean));
    }
}

EXPORT void offsets(In model, In rotations, In samples, Out out) {
    Model m = model_of(model);
    EACH(t, (int)*samples) {
        In turn = rotations + 9 * m.count * t;
        double *origins = out + 3 * m.count * t, *centres = origins + 3 * m.count * (int)*samples;
        Vec com = {0};
        EACH(i, m.count) {
            int parent = i ? parent_of(&m, i - 1) : 0;
            Vec lever = rotate(mat_at(turn, parent), vec_at(m.joints_in_parent, i));
            put(origins, i, i ? add(vec_at(origins, parent), lever) : vec(0, 0, 0));
            put(centres, i, add(vec_at(origins, i), rotate(mat_at(turn, i), vec_at(m.centres, i))));
            com = add(com, scale(m.masses[i] / m.mass, vec_at(centres, i)));
        }
        EACH(i, m.count) add_to(origins, i, scale(-1, com)), add_to(centres, i, scale(-1, com));
    }
}

EXPORT void turns_between(In before, In after, In count, Out turns) {
    EACH(i, (int)*count) put(turns, i, to_vector(product(mat_at(after, i), inverse(mat_at(before, i)))));
}

static double share(double value) { return least(most(value, 0), 1); }

EXPORT void segment_distances(In starts, In spans, In pairs, In sizes, Out distances) {
    int samples = (int)sizes[0], segments = (int)sizes[1], count = (int)sizes[2];
    EACH(sample, samples) EACH(pair, count) {
        int a = sample * segments + (int)pairs[2 * pair], b = sample * segments + (int)pairs[2 * pair + 1];
        Vec apart = sub(vec_at(starts, a), vec_at(starts, b));
        Vec first = vec_at(spans, a), second = vec_at(spans, b);
        double aa = dot(first, first) + 1e-12, bb = dot(second, second) + 1e-12, ab = dot(first, second);
        double ac = dot(first, apart), bc = dot(second, apart);
        double s = share((ab * bc - ac * bb) / (aa * bb - ab * ab + 1e-15));
        double t = share((ab * s + bc) / bb);
        s = share((ab * t - ac) / aa);
        distances[sample * count + pair] = length(sub(add(apart, scale(s, first)), scale(t, second)));
    }
}

EXPORT void solve_banded(In bands, In right, In sizes, Out x) {
    int count = (int)sizes[0], columns = (int)sizes[1];
    double *pivots = calloc(3 * (count + 4), sizeof(double));
    if (!pivots) abort();
    double *near = pivots + count + 4, *far = near + count + 4;
    pivots[0] = pivots[1] = 1;
    EACH(i, count) {
        double second = bands[2 * count + i];
        far[i + 2] = second / pivots[i];
        near[i + 2] = (bands[count + i] - second * near[i + 1]) / pivots[i + 1];
        pivots[i + 2] = bands[i] - near[i + 2] * near[i + 2] * pivots[i + 1] - far[i + 2] * second;
    }
    EACH(column, columns) {
        double one = 0, two = 0;
        EACH(i, count) {
            double value = right[i * columns + column] - (near[i + 2] * one + far[i + 2] * two);
            two = one, one = x[i * columns + column] = value;
        }
        one = two = 0;
        for (int i = count - 1; i >= 0; i--) {
            double value = x[i * columns + column] / pivots[i + 2] - near[i + 3] * one - far[i + 4] * two;
            two = one, one = x[i * columns + column] = value;
        }
    }
    free(pivots);
}
