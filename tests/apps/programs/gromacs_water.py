"""gromacs_water.py GMX: simulates a box of water with GROMACS, on its CPU code and on the GPU, and compares the two."""

import subprocess
import sys
from pathlib import Path

import numpy as np

TOPOLOGY = """#include "oplsaa.ff/forcefield.itp"
#include "oplsaa.ff/spce.itp"
[ system ]
water
[ molecules ]
"""
PARAMETERS = """integrator = md
dt = 0.001
nsteps = 100
coulombtype = PME
rcoulomb = 0.9
rvdw = 0.9
gen-vel = yes
gen-seed = 1
nstcalcenergy = 10
nstenergy = 10
nstfout = 5
"""
TERMS = "LJ-(SR)\nCoulomb-(SR)\nCoul.-recip.\nPotential\nKinetic-En.\n"


def gmx(arguments: str, answers: str = "") -> None:
    subprocess.run([sys.argv[1], "-quiet", *arguments.split()], input=answers, text=True, check=True)


def table(name: str) -> np.ndarray:
    return np.loadtxt(name, comments=("#", "@"))[:, 1:]


def simulate(pairs: str, mesh: str) -> tuple[np.ndarray, np.ndarray]:
    """The energies at every tenth step, and the forces at steps 0, 5 and 10."""
    name = f"{pairs}_{mesh}"
    gmx(f"mdrun -s water.tpr -deffnm {name} -nb {pairs} -pme {mesh} -ntmpi 1 -ntomp 1 -notunepme")
    gmx(f"energy -f {name}.edr -o {name}.xvg", TERMS)
    gmx(f"traj -s water.tpr -f {name}.trr -of {name}_forces.xvg -e 0.0101", "System\n")
    return table(f"{name}.xvg"), table(f"{name}_forces.xvg")


Path("water.top").write_text(TOPOLOGY)
Path("water.mdp").write_text(PARAMETERS)
gmx("solvate -cs spc216.gro -box 3.7241 3.7241 3.7241 -o water.gro -p water.top")
gmx("grompp -f water.mdp -c water.gro -p water.top -o water.tpr")
expected_energies, expected_forces = simulate("cpu", "cpu")
errors = []
for place in ("cpu", "gpu"):
    energies, forces = simulate("gpu", place)
    energy = np.abs(energies / expected_energies - 1).max()
    force = np.abs(forces - expected_forces).max() / np.abs(expected_forces).mean()
    print(f"with the mesh on the {place}, the largest errors are {energy:.1e} in an energy and {force:.1e} in a force")
    errors.append((energy, force))
assert all(energy < 1e-3 and force < 1e-2 for energy, force in errors)
