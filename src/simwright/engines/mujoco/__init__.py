"""The adapter for MuJoCo.

MuJoCo detects collisions, builds the constraint Jacobians and solves. Its soft constraint model is replaced:
before each solve, a compiled callback rewrites the reference acceleration and the regularizer of every row,
to give rigid contacts with Coulomb friction, hard joint limits and implicit, effort-limited drives.
"""
