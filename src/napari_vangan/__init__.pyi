from .errors import InputError as InputError
from .inference import segment as segment
from .io import Scan as Scan
from .io import read as read
from .morphometry import Measurements as Measurements
from .morphometry import measure as measure
from .pipeline import Result as Result
from .pipeline import analyze as analyze
from .pipeline import load as load
from .study import run_study as run_study
from .training import finetune as finetune
from .training import teach as teach

__version__: str
