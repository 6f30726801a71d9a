"""What the report leaves open. These alone read the follow-up runs."""
