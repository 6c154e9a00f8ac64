from .models import KeyPhrase as KeyPhrase
from .models import Model as Model
from .models import Prediction as Prediction
from .models import Target as Target
from .models import UserError as UserError
from .models import load as load
from .report.build import report as report

__version__: str
