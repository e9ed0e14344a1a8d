"""The brick layout of an SDF. Samples lie on integer cell coordinates, in bricks of 4 x 4 x 4, Z fastest.

A brick table holds each brick's row of values, or a negative number if the brick is not stored.
"""

import numpy as np

# The coordinates of a brick's 64 samples, relative to its first.
SAMPLE_X, SAMPLE_Y, SAMPLE_Z = (axis.copy() for axis in np.indices((4, 4, 4), np.float32).reshape(3, 64))
