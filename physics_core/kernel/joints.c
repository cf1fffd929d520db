/* Muscles, ligaments and stops: twins in muscles.py and joint_stops.py. */
#include "kernel.h"

static Vec swing_twist(Mat m) {
    double sine = sqrt(m.y.z * m.y.z + m.x.z * m.x.z) + 1e-20, swing = atan2(sine, m.z.z) / sine;
    return vec(-m.y.z * swing, m.x.z * swing, atan2(m.y.x - m.x.y, m.x.x + m.y.y));
}

static Vec chord(Mat m) {
    double size = sqrt(most(m.x.x + m.y.y + m.z.z + 1, 1e-9));
    return scale(1 / size, vec(m.z.y - m.y.z, m.x.z - m.z.x, m.y.x - m.x.y));
}

static Mat world_from_neutral(const Model *m, In rotations, int joint) {
    return product(mat_at(rotations, parent_of(m, joint)), mat_at(m->neutral, joint));
}

static Mat neutral_from_body(const Model *m, In rotations, int joint) {
    return product(inverse(world_from_neutral(m, rotations, joint)), mat_at(rotations, joint + 1));
}

/* How far outside the limits, widened by the margin. */
static Vec beyond(const Model *m, int joint, Vec angles, double margin) {
    double values[3];
    put(values, 0, angles);
    EACH(k, 3) {
        double lower = m->lower[3 * joint + k] - margin, upper = m->upper[3 * joint + k] + margin;
        values[k] -= least(most(values[k], lower), upper);
    }
    return vec_at(values, 0);
}

EXPORT void pose_errors(In model, In rotations, In spins, In target, In target_spins, Out out) {
    Model m = model_of(model);
    double *lag = out + 3 * m.count, *joints = lag + 3 * m.count, *joint_lag = joints + 3 * m.joints;
    Mat drift[m.count];
    EACH(i, m.count) {
        drift[i] = product(mat_at(target, i), inverse(mat_at(rotations, i)));
        put(out, i, chord(drift[i]));
        put(lag, i, sub(vec_at(target_spins, i), vec_at(spins, i)));
    }
    EACH(j, m.joints) {
        put(joints, j, chord(product(inverse(drift[parent_of(&m, j)]), drift[j + 1])));
        put(joint_lag, j, across(&m, lag, j));
    }
}

EXPORT void errors_toward(In model, In rotations, In spins, In angles, In stage, Out out) {
    Model m = model_of(model);
    double *lag = out + 3 * m.count, *joints = lag + 3 * m.count, *joint_lag = joints + 3 * m.joints;
    EACH(i, 3 * m.count) out[i] = 0, lag[i] = -spins[i];
    EACH(j, m.joints) {
        Vec now = swing_twist(neutral_from_body(&m, rotations, j));
        now = sub(now, beyond(&m, j, now, 0));
        Vec aim = add(now, capped(sub(vec_at(angles, j), now), *stage));
        Mat local = product(from_vector(vec(aim.x, aim.y, 0)), from_vector(vec(0, 0, aim.z)));
        Mat wanted = product(world_from_neutral(&m, rotations, j), local);
        put(joints, j, chord(product(wanted, inverse(mat_at(rotations, j + 1)))));
        put(joint_lag, j, across(&m, lag, j));
    }
}

EXPORT void joint_springs(In model, In rotations, In spins, In off, In lag, In stiffness, In damping,
                          In ligaments, In times, Out torques) {
    Model m = model_of(model);
    double step = times[0], lasting = times[1] + step, *yielding = torques + 3 * m.joints;
    EACH(j, m.joints) {
        double damped = damping[j] + step * stiffness[j];
        Vec torque = add(scale(stiffness[j], vec_at(off, j)), scale(damped, vec_at(lag, j)));
        Mat axes = world_from_neutral(&m, rotations, j), body = mat_at(rotations, j + 1);
        Vec back = scale(-1, beyond(&m, j, swing_twist(product(inverse(axes), body)), 0));
        Vec swinging = rotate(axes, vec(back.x, back.y, 0)), along = inverse(body).z;
        Vec halfway = add(inverse(axes).z, along);
        swinging = sub(swinging, scale(dot(swinging, along) / (dot(halfway, along) + 1e-9), halfway));
        Vec turning = add(swinging, scale(back.z, along));
        double excess = length(turning) + 1e-12;
        if (excess > 1e-9) {
            double returning = dot(turning, across(&m, spins, j)) / excess;
            double tension = most(ligaments[j] * (excess - lasting * returning), 0);
            torque = add(torque, scale(tension / excess, turning));
            damped += ligaments[j] * lasting;
        }
        put(torques, j, torque);
        yielding[j] = step * damped;
    }
}

static Vec own_spin(const Model *m, In rotations, In spins, int joint) {
    return unrotate(mat_at(rotations, joint + 1), across(m, spins, joint));
}

static Vec beyond_after(const Model *m, int joint, Mat now, Vec spin, double margin, double seconds) {
    Mat change = product(now, skew(scale(seconds, spin)));
    Mat later = {add(now.x, change.x), add(now.y, change.y), add(now.z, change.z)};
    return beyond(m, joint, swing_twist(later), margin);
}

/* The joint's angles, and how each changes with a turn about the child's axes. */
static void find_slopes(Mat local, In probes, double probe, double *angles, Vec *slopes) {
    double probed[3][3];
    put(angles, 0, swing_twist(local));
    EACH(axis, 3) put(probed[axis], 0, swing_twist(product(local, mat_at(probes, axis))));
    EACH(k, 3) {
        Vec now = vec(angles[k], angles[k], angles[k]);
        slopes[k] = scale(1 / probe, sub(vec(probed[0][k], probed[1][k], probed[2][k]), now));
    }
}

EXPORT void furthest_past_stop(In model, In rotations, In spins, In settings, Out worst) {
    Model m = model_of(model);
    worst[0] = worst[1] = 0;
    EACH(j, m.joints) {
        Mat now = neutral_from_body(&m, rotations, j);
        Vec spin = own_spin(&m, rotations, spins, j);
        EACH(k, 2) {
            Vec past = beyond_after(&m, j, now, spin, settings[0], k * settings[1]);
            worst[k] = most(most(worst[k], fabs(past.x)), most(fabs(past.y), fabs(past.z)));
        }
    }
}

EXPORT void room_to_stops(In model, In rotations, In spins, In probes, In settings, Out room) {
    Model m = model_of(model);
    double margin = settings[0], soon = settings[2];
    double *nearing = room + 3 * m.joints, *rows = nearing + 3 * m.joints;
    memset(rows, 0, 3 * m.joints * m.width * sizeof(double));
    EACH(j, m.joints) {
        Vec spin = own_spin(&m, rotations, spins, j), slopes[3];
        double angles[3];
        find_slopes(neutral_from_body(&m, rotations, j), probes, settings[1], angles, slopes);
        EACH(k, 3) {
            int i = 3 * j + k;
            double rate = dot(slopes[k], spin), lower = m.lower[i] - margin, upper = m.upper[i] + margin;
            double outward = copysign(1, 2 * (angles[k] + soon * rate) - lower - upper);
            room[i] = outward > 0 ? upper - angles[k] : angles[k] - lower;
            nearing[i] = outward * rate;
            Vec axis = scale(outward, rotate(mat_at(rotations, j + 1), slopes[k]));
            put(rows + i * m.width, j + 2, axis);
            put(rows + i * m.width, parent_of(&m, j) + 1, scale(-1, axis));
        }
    }
}

EXPORT void yielded_torques(In model, In mass, In load, In torques, In yielding, In sensed, In routed,
                            In caps, Out out) {
    Model m = model_of(model);
    int n = m.count, size = 3 * n;
    double *matrix = malloc(size * size * sizeof(double)), turning[size], acting[n];
    if (!matrix) abort();
    memcpy(matrix, mass, size * size * sizeof(double));
    memcpy(turning, load, sizeof turning);
    EACH(servo, m.joints) {
        memset(acting, 0, sizeof acting);
        EACH(j, m.joints) {
            acting[j + 1] += routed[j * m.joints + servo];
            acting[parent_of(&m, j)] -= routed[j * m.joints + servo];
        }
        EACH(k, n) if (acting[k] != 0) {
            add_to(turning, k, scale(acting[k], vec_at(torques, servo)));
            EACH(l, n) EACH(a, 3)
                matrix[(3 * k + a) * size + 3 * l + a] += acting[k] * yielding[servo] * sensed[servo * n + l];
        }
    }
    solve_in_place(size, matrix, turning);
    free(matrix);
    Vec given[m.joints + 1];
    EACH(servo, m.joints) {
        given[servo] = vec_at(torques, servo);
        EACH(l, n) given[servo] = sub(given[servo], scale(yielding[servo] * sensed[servo * n + l], vec_at(turning, l)));
    }
    EACH(j, m.joints) {
        Vec torque = {0};
        EACH(servo, m.joints) torque = add(torque, scale(routed[j * m.joints + servo], given[servo]));
        put(out, j, capped(torque, caps[j]));
    }
}
