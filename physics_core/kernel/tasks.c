/* What the controllers ask of the body: twins in tasks.py, support_contacts.py, posture.py,
 * upper_body.py and trajectory.py. */
#include "kernel.h"

EXPORT void sole_readings(In model, In down, In pads, In target, In balls, In radii, Out anchors) {
    Model m = model_of(model);
    double *behind = anchors + 2 * m.balls, *bottoms = behind + 18;
    memset(anchors, 0, (2 * m.balls + 18) * sizeof(double));
    EACH(pad, 8) {
        int side = pad / 4, ball = (int)pads[pad];
        In own = down + 4 * side;
        double share = anchors[side * m.balls + ball] = down[pad] / (own[0] + own[1] + own[2] + own[3]);
        EACH(k, 9) behind[9 * side + k] += share * (target[9 * pad + k] - balls[9 * ball + k]);
    }
    EACH(ball, m.balls) put(bottoms, ball, sub(vec_at(balls, 3 * ball), vec(0, 0, radii[ball])));
}

EXPORT void sole_tasks(In model, In rotations, In anchors, In behind, In offsets, In shares,
                       In settings, Out rows) {
    double rate = settings[0], hardest = settings[1], giving_up = settings[2], feet = 2;
    double *wanted = rows + 6 * model_of(model).width, *weights = wanted + 6;
    blend_rows(model, rotations, anchors, &feet, rows);
    EACH(side, 2) {
        Vec lag[3];
        EACH(k, 3) lag[k] = add(vec_at(behind, 3 * side + k), vec_at(offsets, 3 * side + k));
        Vec correction = scale(rate, add(scale(rate, lag[0]), scale(2, lag[1])));
        put(wanted, side, add(lag[2], capped(correction, hardest)));
        double missed = dot(lag[0], lag[0]) / (giving_up * giving_up);
        EACH(k, 3) weights[3 * side + k] = shares[side] / least(1 + missed, settings[3]);
    }
}

EXPORT void turn_springs(In off, In lag, In turning, In rates, In settings, Out wanted) {
    EACH(i, (int)settings[0]) {
        Vec pull = add(scale(rates[i], capped(vec_at(off, i), settings[1])), scale(2, vec_at(lag, i)));
        put(wanted, i, add(vec_at(turning, i), scale(rates[i], pull)));
    }
}

EXPORT void held_turns(In rotations, In spins, In turning, In off, In lag, In bodies, In heels,
                       In settings, Out wanted) {
    EACH(row, 4) {
        int i = (int)bodies[row], side = row - 2;
        Vec away = vec_at(off, i), behind = vec_at(lag, i), own = vec_at(turning, i);
        if (side >= 0 && heels[side] + heels[4 + side] > 1e-4) {
            Mat foot = mat_at(rotations, i);
            Vec hinge = inverse(foot).x;
            double flat = heels[4 + side] * (foot.z.y < 0);
            away = sub(away, scale(heels[side] + flat * atan2(foot.z.y, foot.z.z), hinge));
            behind = sub(behind, scale(heels[2 + side] + flat * dot(hinge, vec_at(spins, i)), hinge));
            own = scale(1 - flat, own);
        }
        double rate = settings[row / 2];
        put(wanted, row, add(own, scale(rate, add(scale(rate, capped(away, settings[2])), scale(2, behind)))));
    }
}

EXPORT void knee_frames(In model, In rotations, In spins, In shins, Out rows) {
    Model m = model_of(model);
    double *readings = rows + 6 * m.width;
    memset(rows, 0, 6 * m.width * sizeof(double));
    EACH(side, 2) {
        int shin = (int)shins[side];
        Mat back = inverse(mat_at(rotations, shin - 1)), bent = product(back, mat_at(rotations, shin));
        Vec axes[3] = {back.x, back.y, back.z};
        EACH(k, 3) {
            put(rows + (3 * side + k) * m.width, shin + 1, axes[k]);
            put(rows + (3 * side + k) * m.width, shin, scale(-1, axes[k]));
        }
        put(readings, 2 * side, vec(-atan2(bent.y.z, bent.z.z), -bent.z.x, bent.y.x));
        put(readings, 2 * side + 1, rotate(back, across(&m, spins, shin - 1)));
    }
}

EXPORT void knee_tasks(In model, In rotations, In spins, In turning, In off, In lag, In shins,
                       In settings, Out hinges) {
    Model m = model_of(model);
    double frames[6 * m.width + 12], rate = settings[0];
    double *wanted = hinges + 4 * m.width, *bends = wanted + 4, *most_bent = bends + 2 * m.width;
    knee_frames(model, rotations, spins, shins, frames);
    EACH(side, 2) {
        int joint = (int)shins[side] - 1;
        In rows = frames + 3 * side * m.width, readings = frames + 6 * m.width + 6 * side;
        memcpy(bends + side * m.width, rows, m.width * sizeof(double));
        memcpy(hinges + 2 * side * m.width, rows + m.width, 2 * m.width * sizeof(double));
        Vec spring = add(scale(rate, vec_at(off, joint)), scale(2, vec_at(lag, joint)));
        Vec local = unrotate(mat_at(rotations, joint), add(across(&m, turning, joint), scale(rate, spring)));
        wanted[2 * side] = local.y, wanted[2 * side + 1] = local.z;
        double room = -readings[0] - settings[1];
        double fastest = least(settings[2] * room, sqrt(2 * settings[3] * fabs(room)));
        most_bent[side] = settings[4] * (fastest - readings[3]);
    }
}

EXPORT void bent_bodies(In model, In rotations, In spins, In turning, In shares, In lean, In angles,
                        In bodies, Out out) {
    int n = model_of(model).count;
    Vec forward = inverse(mat_at(rotations, (int)bodies[0])).y;
    EACH(i, n) {
        double arms = 0;
        EACH(side, 2) arms += shares[(2 + side) * n + i] * most(mat_at(rotations, (int)bodies[1 + side]).z.z, 0);
        Vec added[3];
        EACH(k, 3) {
            added[k] = scale(shares[i], add(vec_at(lean, k), vec(angles[k], angles[3 + k], 0)));
            added[k] = add(added[k], scale(arms * angles[9 + k], forward));
            added[k].z += shares[n + i] * angles[6 + k];
        }
        added[0].z += shares[4 * n + i] * angles[12] + shares[5 * n + i] * angles[13];
        put_mat(out, i, product(from_vector(added[0]), mat_at(rotations, i)));
        put(out, 3 * n + i, add(vec_at(spins, i), added[1]));
        put(out, 4 * n + i, add(vec_at(turning, i), added[2]));
    }
}

EXPORT void turned_bodies(In rotations, In spins, In turning, In turns, In count, Out out) {
    int n = (int)*count;
    EACH(i, n) {
        put_mat(out, i, product(from_vector(vec_at(turns, i)), mat_at(rotations, i)));
        put(out, 3 * n + i, add(vec_at(spins, i), vec_at(turns, n + i)));
        put(out, 4 * n + i, add(vec_at(turning, i), vec_at(turns, 2 * n + i)));
    }
}

EXPORT void arms_out(In rotations, In spins, In turning, In shoulders, In bodies, In settings, Out out) {
    int n = (int)settings[0], chest = (int)bodies[0];
    double alarm = settings[3];
    memcpy(out, rotations, 9 * n * sizeof(double));
    memcpy(out + 9 * n, spins, 3 * n * sizeof(double));
    memcpy(out + 12 * n, turning, 3 * n * sizeof(double));
    EACH(k, (int)settings[1]) {
        int i = (int)bodies[1 + k];
        Mat wanted = product(mat_at(rotations, chest), from_vector(vec_at(shoulders, k % 2)));
        if (k >= 2) wanted = product(wanted, from_vector(vec(settings[2], 0, 0)));
        Vec away = to_vector(product(wanted, inverse(mat_at(rotations, i))));
        Vec joining = scale(alarm, sub(vec_at(spins, chest), vec_at(spins, i)));
        put_mat(out, i, product(from_vector(scale(alarm, away)), mat_at(rotations, i)));
        add_to(out, 3 * n + i, add(joining, scale(settings[4], away)));
        put(out, 4 * n + i, scale(1 - alarm, vec_at(turning, i)));
    }
}
