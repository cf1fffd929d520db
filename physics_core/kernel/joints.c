#include "kernel.h"
EXPORT double angle(double y, double x) { return atan2(y, x); }
