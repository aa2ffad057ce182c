"""A DCGAN: two optimizers, and statistics that are read in each step."""

import sys

import torch
import torch.nn.functional as F
from stopwatch import Stopwatch
from torch import nn

FLAGS = set(sys.argv[1:])
BATCH = 128
LAYOUT = torch.channels_last if "channels-last" in FLAGS else torch.contiguous_format


def make_generator():
    layers = [nn.ConvTranspose2d(100, 512, 4, 1, 0, bias=False), nn.BatchNorm2d(512), nn.ReLU(True)]
    for width in (256, 128, 64):
        layers += [nn.ConvTranspose2d(2 * width, width, 4, 2, 1, bias=False), nn.BatchNorm2d(width), nn.ReLU(True)]
    return nn.Sequential(*layers, nn.ConvTranspose2d(64, 3, 4, 2, 1, bias=False), nn.Tanh())


def make_critic():
    layers = [nn.Conv2d(3, 64, 4, 2, 1, bias=False), nn.LeakyReLU(0.2, True)]
    for width in (64, 128, 256):
        layers += [nn.Conv2d(width, 2 * width, 4, 2, 1, bias=False), nn.BatchNorm2d(2 * width), nn.LeakyReLU(0.2, True)]
    return nn.Sequential(*layers, nn.Conv2d(512, 1, 4, 1, 0, bias=False), nn.Flatten(0))


def read(value):
    return None if FLAGS & {"no-sync", "graph"} else value.mean().item()


def judge(images, label):
    scores = critic(images)
    read(scores)
    return F.binary_cross_entropy_with_logits(scores, torch.full_like(scores, label))


def update(optimizer, loss):
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
    read(loss)


def train_step():
    fake = generator(torch.randn(BATCH, 100, 1, 1, device="cuda"))
    update(of_critic, judge(real, 1.0) + judge(fake.detach(), 0.0))
    update(of_generator, judge(fake, 1.0))


with torch.device("cuda"):
    generator, critic = make_generator().to(memory_format=LAYOUT), make_critic().to(memory_format=LAYOUT)
    real = torch.randn(BATCH, 3, 64, 64).tanh().contiguous(memory_format=LAYOUT)
of_critic, of_generator = (
    torch.optim.Adam(each.parameters(), 2e-4, capturable="graph" in FLAGS, fused="fused" in FLAGS or None)
    for each in (critic, generator)
)
step = train_step
if "graph" in FLAGS:
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        train_step()
    torch.cuda.synchronize()
    with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
        train_step()
    step = graph.replay
for _ in Stopwatch(torch.cuda.synchronize, warm_up=10).iterations(70):
    step()
