/* What the controllers ask of the body: twins in tasks.py and soles.py. */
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

EXPORT void hinge_springs(In model, In rotations, In turning, In off, In lag, In shins, In rate,
                          Out wanted) {
    Model m = model_of(model);
    EACH(side, 2) {
        int joint = (int)shins[side] - 1;
        Vec spring = add(scale(*rate, vec_at(off, joint)), scale(2, vec_at(lag, joint)));
        Vec local = unrotate(mat_at(rotations, joint), add(across(&m, turning, joint), scale(*rate, spring)));
        wanted[2 * side] = local.y, wanted[2 * side + 1] = local.z;
    }
}
