# The head of the report. `published` and `note` may be added.
title: The title of the paper
short: {{ name | tojson }}
authors: []
