import sys
from pathlib import Path

# Lets every test folder import the helpers in support.py.
sys.path.insert(0, str(Path(__file__).parent))
