"""An nnU-Net trainer that takes a few steps with seeded workers, and saves their batches."""

import functools
import os

import torch
from nnunetv2.training.nnUNetTrainer import nnUNetTrainer as standard
from torch.nn.functional import grid_sample


def with_ties(apply, labels, **params):
    """Adds a channel, which the later transforms flip and shrink with the labels. It is 0 in a
    crop, 2 where the original's two best float16 scores are at most a step apart, and else 1."""
    result = apply(labels, **params)
    if params["grid"] is None:
        return torch.cat([result, torch.zeros_like(result)])
    inside = torch.stack([labels[0] == label for label in labels.unique() if label != -1])
    scores = grid_sample(1000.0 * inside[None], params["grid"][None], align_corners=False)[0]
    first, second = torch.cat([scores, 1000 - scores.sum(0, True)]).half().topk(2, 0).values
    ties = second >= torch.nextafter(first, torch.zeros_like(first))
    return torch.cat([result, 1 + ties[None].to(result.dtype)])


class SeededAugmenter(standard.NonDetMultiThreadedAugmenter):
    def __init__(self, **given):
        super().__init__(**given | {"seeds": [0]})


class ShortTrainer(standard.nnUNetTrainer):
    def initialize(self):
        self.num_epochs = self.num_val_iterations_per_epoch = 1
        self.num_iterations_per_epoch = 12
        self.record = {"data": [], "target": [], "loss": []}
        standard.NonDetMultiThreadedAugmenter = SeededAugmenter
        torch.set_num_threads(1)
        torch.manual_seed(0)
        super().initialize()

    def get_training_transforms(self, *arguments, **options):
        composed = super().get_training_transforms(*arguments, **options)
        steps = [getattr(each, "transform", each) for each in composed.transforms]
        self.record["modules"] = [type(each).__module__ for each in steps]
        if "voxwarp.batchgenerators" not in self.record["modules"]:
            steps[0]._apply_to_segmentation = functools.partial(
                with_ties, steps[0]._apply_to_segmentation
            )
        return composed

    def train_step(self, batch):
        result = super().train_step(batch | {"target": [each[:, :1] for each in batch["target"]]})
        for name in "data", "target":
            self.record[name].append(batch[name])
        self.record["loss"].append(float(result["loss"]))
        return result

    def on_epoch_end(self):
        """Plotting the progress would take longer than the training."""

    def perform_actual_validation(self, save_probabilities=False):
        torch.save(self.record, os.environ["RECORD"])
