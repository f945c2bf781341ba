"""One run in full: who descends from whom, and which beliefs won. Start reading at plan.py."""
