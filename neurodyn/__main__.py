from neurodyn.cli import launch

launch()
