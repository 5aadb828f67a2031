from ._network import Network as Network
from ._network import Trips as Trips
from ._network import VehicleClass as VehicleClass
from .costs._bpr import BPR as BPR
