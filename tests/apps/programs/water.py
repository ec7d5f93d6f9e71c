"""A box of water in OpenMM: forces and energy against its reference platform, before and after some dynamics."""

import numpy as np
import openmm
from openmm import app

field, water = app.ForceField("tip3p.xml"), app.Modeller(app.Topology(), [])
water.addSolvent(field, boxSize=openmm.Vec3(3, 3, 3))


def measure(context):
    state = context.getState(getForces=True, getEnergy=True)
    return state.getForces(asNumpy=True)._value, state.getPotentialEnergy()._value


for method in (app.PME, app.CutoffPeriodic):
    system = field.createSystem(water.topology, nonbondedMethod=method, nonbondedCutoff=0.9, constraints=app.HBonds)
    device, reference = (
        openmm.Context(system, openmm.VerletIntegrator(0.001), openmm.Platform.getPlatformByName(name))
        for name in ("OpenCL", "Reference")
    )
    device.setPositions(water.positions)
    for steps in (1, 30):
        device.getIntegrator().step(steps)
        reference.setPositions(device.getState(getPositions=True).getPositions())
        (forces, energy), (right_forces, right_energy) = measure(device), measure(reference)
        error = np.linalg.norm(forces - right_forces) / np.linalg.norm(right_forces)
        print(f"{method} after {steps} steps: forces off by {error:.1e}, energy {energy:.1f} for {right_energy:.1f}")
        assert error < 1e-3 and abs(energy / right_energy - 1) < 1e-4
