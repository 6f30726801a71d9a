"""Recompute each of the report's tables from the runs' weights, and compare it with its snapshot."""

import pytest

from op1lean_core.report.snapshots import strays


def test_table(table, snapshots):
    snapshots.check_table(table)


def test_index(followup, snapshots):
    snapshots.check_index(followup)


def test_every_snapshot_belongs_to_a_table(snapshots):
    if found := strays(snapshots.folder):
        pytest.fail("\n".join(f"{path} belongs to no table. Delete it, or move it away." for path in found), False)
