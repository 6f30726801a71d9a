"""Tables for people and for git: snapshots, text formats, figures and the page."""
