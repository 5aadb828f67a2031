from ._palette import COLOURS as COLOURS
from ._style import figure as figure
