"""One ragdoll alone over a floor at height 0: a test bench for muscles and equations."""

from poise.physics_core.engine.bullet import Engine
from poise.physics_core.engine.puppet import Puppet
from poise.physics_core.shot import GRAVITY_M_S2, PHYSICS_HZ


class World(Puppet):
    def __init__(self, model, state, *, gravity_m_s2=GRAVITY_M_S2):
        engine = Engine((0.0, 0.0, -gravity_m_s2))
        engine.add_floor()
        super().__init__(engine, model, state)

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.engine.disconnect()

    def step(self, state, torques_nm, toes_nm, steps, stops=(), friction_nm=None):
        """Holds the joint torques (world axes) for this many physics steps."""
        self.engine.pace(steps / PHYSICS_HZ, steps)
        self.restrain(state, stops, friction_nm, steps / PHYSICS_HZ, steps)
        self.drive(state, torques_nm, toes_nm, steps)
        self.engine.stepSimulation()
