from .lattice import best_segmentation as best_segmentation
from .lattice import log_partition as log_partition
from .lattice import marginals as marginals
from .network import apply as apply
from .train.step import Objective as Objective
from .train.step import loss as loss
from .train.step import train_step as train_step
from .train.supervision import pad_texts as pad_texts
