from . import games as games
from . import report as report
from . import roads as roads
from . import studies as studies
from ._errors import InputError as InputError
from ._errors import Interrupted as Interrupted
from ._errors import NotConverged as NotConverged
