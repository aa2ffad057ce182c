"""torchvision's ResNet-50 under autocast, fed by a DataLoader that augments its images."""

import sys

import torch
import torch.nn.functional as F
import torchvision
from stopwatch import Stopwatch

FLAGS = set(sys.argv[1:])
BATCH, STEPS = 128, 24
LAYOUT = torch.channels_last if "channels-last" in FLAGS else torch.contiguous_format


class Images(torch.utils.data.Dataset):
    pool = torch.randn(64, 3, 256, 256)

    def __len__(self):
        return BATCH * (STEPS + 16)

    def __getitem__(self, number):
        left = number % 32
        return self.pool[number % 64, :, left : left + 224, left : left + 224].flip(-1), number % 1000


with torch.device("cuda"):
    model = torchvision.models.resnet50().to(memory_format=LAYOUT)
optimizer = torch.optim.SGD(model.parameters(), lr=0.01, momentum=0.9, weight_decay=1e-4)
if "compile" in FLAGS:
    model.compile()
is_pinned = "pin" in FLAGS
batches = iter(torch.utils.data.DataLoader(Images(), BATCH, num_workers=6 * ("workers" in FLAGS), pin_memory=is_pinned))
for _ in Stopwatch(torch.cuda.synchronize).iterations(STEPS):
    images, labels = (each.to("cuda", non_blocking=is_pinned) for each in next(batches))
    with torch.autocast("cuda", torch.bfloat16):
        loss = F.cross_entropy(model(images.contiguous(memory_format=LAYOUT)), labels)
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
