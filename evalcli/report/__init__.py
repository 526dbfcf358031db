"""From a result to a terminal, JSON, CSV, Markdown, JUnit XML or HTML."""
