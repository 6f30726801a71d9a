"""The report's observations: functions from a store to tables. `registry` finds each module's `Observation`."""
