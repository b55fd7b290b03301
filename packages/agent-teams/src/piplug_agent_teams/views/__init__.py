"""Everything that is drawn: the console, the widget, and the rows of the transcript."""
