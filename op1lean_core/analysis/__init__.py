"""From runs to tables, verdicts and figures. Nothing here knows any one study."""
