"""Recompute each of a study's tables from the runs' weights, and compare it with its snapshot."""

import pytest


def test_table(table, snapshots):
    snapshots.check_table(table)


def test_index(snapshots):
    snapshots.check_index()


def test_every_snapshot_belongs_to_a_table(snapshot_folders):
    if found := sorted({path for folder in snapshot_folders for path in folder.strays()}):
        pytest.fail("\n".join(f"{path} belongs to no table. Delete it, or move it away." for path in found), False)
