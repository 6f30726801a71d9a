"""Tables as people read them: snapshots, CSV and JSON, figures, the page."""
