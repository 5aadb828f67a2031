from ._sweep import plot_sweep as plot_sweep
from .page._assignment import assignment_page as assignment_page
from .page._chart import Chart as Chart
from .page._chart import Series as Series
from .page._comparison import comparison_page as comparison_page
from .page._links import LinkView as LinkView
from .page._page import write_page as write_page
