"""Static analysis of shell commands: what a command would do, judged before it runs.

`parsing.py` and `unwrapping.py` turn a command into a list of calls. `risks.py` and `scope.py`
classify the calls, and `assessment.py` is the entry point that combines them.
"""
