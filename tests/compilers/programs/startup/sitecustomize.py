"""Lets autograd's thread finish before Python shuts down.

That thread frees Python objects after backward() has returned. If the script has ended by then, PyTorch aborts
(pytorch/pytorch#38230), which a busy machine makes likely.
"""

import atexit
import time

atexit.register(time.sleep, 0.3)
