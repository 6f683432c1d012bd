"""`tutor.compile`: trace a function once, and run it as a flat tape of instructions.

To follow a call, read compiled.py, tracer.py, graph.py, schedule.py and assembly.py, and then
kernels/machine.py.
"""
