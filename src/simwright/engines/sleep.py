"""The speed below which a body may fall asleep."""

import numpy as np

from simwright.arrays import Floats
from simwright.model.model import Model
from simwright.model.tables import Bodies

# At PhysX's default threshold a body may stop at 0.1 m/s, which is a slow belt or a small swing.
_DEFAULT_SLEEP_METERS_PER_SECOND = 0.005
_DEFAULT_THRESHOLD = float(Bodies(path=np.array([""], object)).sleep_threshold[0])


def compute_sleep_speeds(model: Model) -> Floats:
    """Return each body's sleep speed in m/s, or 0 for never. Only an authored threshold is PhysX's."""
    bodies = model.bodies
    link_thresholds = np.append(model.articulations.sleep_threshold, 0)[bodies.articulation]
    thresholds = (
        np.where(bodies.articulation >= 0, link_thresholds, bodies.sleep_threshold) * model.scene.sleeping
    )
    is_default = np.isclose(thresholds, _DEFAULT_THRESHOLD, rtol=1e-3, atol=0)
    return np.where(is_default, _DEFAULT_SLEEP_METERS_PER_SECOND, np.sqrt(2 * thresholds))
