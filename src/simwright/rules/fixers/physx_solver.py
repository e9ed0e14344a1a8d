"""The fixer for the failures that are predicted in PhysX's solver."""

from collections.abc import Iterator

import numpy as np

from simwright.diagnostics.notes import Note
from simwright.pipeline import Pipeline
from simwright.readers.prim_edits import PrimEdit
from simwright.rules.fixers.fix import Fix
from simwright.rules.physx_solver.prediction import Prediction
from simwright.writers.opinions import Opinions, PropertyOpinion


def raise_solver_settings(asset: Pipeline, notes: list[Note], all_notes: list[Note]) -> Iterator[Fix]:
    """Writes the iteration count and the step rate that the finding gives. The step rate needs a
    PhysicsScene.
    """
    model = asset.model
    with np.errstate(all="ignore"):  # as when the rules run
        predictions = _predict(asset, notes[0].kind.name)
    prediction_by_path = {prediction.path: prediction for prediction in predictions}
    pairs = [(note, prediction_by_path[note.path]) for note in notes if note.path in prediction_by_path]
    # The findings share one scene, so it gets the highest step rate.
    step_rate = max((prediction.remedy.step_rate for _, prediction in pairs), default=0)
    for note, prediction in pairs:
        count, edits, changes = prediction.remedy.position_iterations, dict[str, PrimEdit](), []
        if prediction.remedy.step_rate:
            if not model.scene.path:
                continue
            opinion = PropertyOpinion("physxScene:timeStepsPerSecond", "uint", step_rate)
            edits[model.scene.path] = Opinions(("PhysxSceneAPI",), properties=(opinion,))
            changes.append(f"the scene's step rate to {step_rate} Hz")
        if count:
            is_articulation = note.kind.name == "sags-in-physx"
            for path in prediction.iteration_paths:
                edits[path] = (
                    _create_articulation_edit(asset, path, count)
                    if is_articulation
                    else _create_body_edit(count)
                )
            changes.append(f"the position iteration count to {count}")
        if edits:
            yield Fix(note, f"raised {' and '.join(changes)}", edits)


def _predict(asset: Pipeline, rule_name: str) -> list[Prediction]:
    from simwright.rules.physx_solver import chains, sag, stacks, tunnelling
    from simwright.rules.runner import HullOnlyPipeline

    asset = HullOnlyPipeline(asset)
    match rule_name:
        case "tunnels-in-physx":
            return tunnelling.predict_tunnelling(asset).certain
        case "sags-in-physx":
            return sag.predict_sag(asset)
        case "chain-yields-in-physx":
            return chains.predict_chain_errors(asset)
    failures = stacks.predict_stack_failures(asset)
    return failures.heavy + failures.tall


def _create_body_edit(count: int) -> Opinions:
    opinion = PropertyOpinion("physxRigidBody:solverPositionIterationCount", "int", count)
    return Opinions(("PhysxRigidBodyAPI",), properties=(opinion,))


def _create_articulation_edit(asset: Pipeline, path: str, count: int) -> Opinions:
    """Set the count and restate self-collision, which applying PhysxArticulationAPI would turn on."""
    articulations = asset.model.articulations
    self_collision = bool(articulations.self_collision[articulations.index[path]])
    opinions = (
        PropertyOpinion("physxArticulation:solverPositionIterationCount", "int", count),
        PropertyOpinion("physxArticulation:enabledSelfCollisions", "bool", self_collision),
    )
    return Opinions(("PhysxArticulationAPI",), properties=opinions)
