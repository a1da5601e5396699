"""What every study's notebook shares: its settings, results, claims, figures and report."""
