"""Times dcid's networks in PyTorch, on a processor or a GPU, and prints one JSON object.

Batches are already in memory on the device, and start-up is not timed. Both
memory layouts are tried, and the faster one counts.
"""

import argparse
import ctypes
import itertools
import json
import multiprocessing
import os
import time

import torch
from torch import nn


def unit3d(before, after, size, stride=1, groups=1, activation=nn.ReLU6):
    return nn.Sequential(
        nn.Conv3d(before, after, size, stride, size // 2, groups=groups, bias=False),
        nn.BatchNorm3d(after),
        activation(inplace=True),
    )


def dense(before, after):
    return nn.Sequential(nn.Linear(before, after, bias=False), nn.BatchNorm1d(after), nn.ReLU(inplace=True))


def encoder2d(args):
    net, sizes = nn.Sequential(), [args.channels, 32, 32, 64, 64]
    side = args.size
    for before, after in itertools.pairwise(sizes):
        net.extend([nn.Conv2d(before, after, 4, 2, bias=False), nn.BatchNorm2d(after), nn.ReLU(inplace=True)])
        side = side // 2 - 1
    return net.extend([nn.Flatten(), dense(64 * side * side, 256), dense(256, 16)])


def cnn3d(args):
    sizes = [args.channels] + [int(n * args.width) for n in (8, 16, 32, 32)]
    units = [unit3d(before, after, 3, 2, activation=nn.ReLU) for before, after in itertools.pairwise(sizes)]
    return nn.Sequential(*units, nn.AdaptiveAvgPool3d(1), nn.Flatten(), dense(sizes[-1], 16))


class Residual(nn.Sequential):
    def forward(self, x):
        return super().forward(x) + x


def mobilenet3d(args):
    before = int(32 * args.width)
    net = nn.Sequential(unit3d(args.channels, before, 3, (1, 2, 2)))
    stages = zip((1, 6, 6, 6, 6, 6, 6), (16, 24, 32, 64, 96, 160, 320), (1, 2, 3, 4, 3, 3, 1), (1, 2, 2, 2, 1, 2, 1), strict=False)
    for expansion, channels, blocks, stride in stages:
        after = int(channels * args.width)
        for block in range(blocks):
            inner = before * expansion
            units = [unit3d(before, inner, 1)] if expansion > 1 else []
            units += [unit3d(inner, inner, 3, 1 if block else stride, inner), unit3d(inner, after, 1, activation=nn.Identity)]
            net.append((Residual if block else nn.Sequential)(*units))
            before = after
    return net.extend([unit3d(before, 16, 1), nn.AdaptiveAvgPool3d(1), nn.Flatten()])


def unit(args, before, after, size, stride):
    conv, norm = (nn.Conv2d, nn.BatchNorm2d) if axes_of(args) == 2 else (nn.Conv3d, nn.BatchNorm3d)
    return nn.Sequential(conv(before, after, size, stride, size // 2, bias=False), norm(after))


class Block(nn.Module):
    def __init__(self, args, before, after, stride):
        super().__init__()
        self.path = nn.Sequential(unit(args, before, after, 3, stride), nn.ReLU(inplace=True), unit(args, after, after, 3, 1))
        self.shortcut = unit(args, before, after, 1, stride) if stride > 1 else nn.Identity()

    def forward(self, x):
        return (self.path(x) + self.shortcut(x)).relu_()


def resnet2d(args):
    stem = unit(args, args.channels, 16, 3, 2 if args.size > 32 else 1)
    blocks = Block(args, 16, 16, 1), Block(args, 16, 32, 2), Block(args, 32, 64, 2)
    average = nn.AdaptiveAvgPool2d(1) if axes_of(args) == 2 else nn.AdaptiveAvgPool3d(1)
    return nn.Sequential(stem, nn.ReLU(inplace=True), *blocks, average, nn.Flatten(), dense(64, 16))


resnet3d = resnet2d


def axes_of(args):
    return 2 if args.model.endswith("2d") else 3


def rate(args, layout, together):
    """Images a second of one network."""
    net = nn.Sequential(globals()[args.model](args), nn.Linear(16, 1)).to(args.device, memory_format=layout)
    x = torch.randn(args.batch, args.channels, *[args.size] * axes_of(args), device=args.device).contiguous(memory_format=layout)
    y = torch.randn(args.batch, 1, device=args.device)
    adam = torch.optim.Adam(net.parameters(), 1e-4, fused=True)

    def train():
        with torch.autocast(args.device, torch.bfloat16, enabled=args.precision == "bf16"):
            outputs = net(x)
        adam.zero_grad()
        nn.functional.mse_loss(outputs.float(), y).backward()
        adam.step()

    @torch.inference_mode()
    def extract():
        net[0](x)

    step = train if args.job == "train" else extract
    net.train(args.job == "train")
    finish = torch.cuda.synchronize if args.device == "cuda" else lambda: None
    for _ in range(3 if args.device == "cuda" else 1):
        step()
    finish()
    together.wait()
    steps, start = 0, time.perf_counter()
    while time.perf_counter() < start + args.seconds:
        step()
        steps += 1
    finish()
    return steps * args.batch / (time.perf_counter() - start)


def flop_per_image(args):
    """Of the plain products, so without what Winograd's algorithm saves."""
    layers = []
    with torch.device("meta"):
        net = globals()[args.model](args)
        for module in net.modules():
            if isinstance(module, nn.Conv2d | nn.Conv3d | nn.Linear):
                module.register_forward_hook(lambda m, _, result: layers.append(2 * result[0].numel() * m.weight[0].numel()))
        net(torch.empty(2, args.channels, *[args.size] * axes_of(args)))
    # Training adds two gradients for each layer, but none for the images.
    return 3 * sum(layers) - layers[0] if args.job == "train" else sum(layers)


def rates(args, together):
    # glibc would hand freed tensors back to the kernel: M_TRIM_THRESHOLD and M_MMAP_MAX stop that.
    ctypes.CDLL(None).mallopt(-1, 2**31 - 1)
    ctypes.CDLL(None).mallopt(-4, 0)
    torch.set_num_threads(max(1, len(os.sched_getaffinity(0)) // args.nets))
    torch.backends.cudnn.benchmark = True
    last = torch.channels_last if axes_of(args) == 2 else torch.channels_last_3d
    return [rate(args, layout, together) for layout in (last, torch.contiguous_format)]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", choices=("train", "extract"))
    parser.add_argument("model", choices=("encoder2d", "cnn3d", "mobilenet3d", "resnet2d", "resnet3d"))
    defaults = dict(device="cpu", precision="fp32", isa="", size=64, channels=3, width=1.0, batch=128, nets=1, seconds=1.5)
    for name, default in defaults.items():
        parser.add_argument("--" + name, type=type(default), default=default)
    args = parser.parse_args()
    if args.isa:  # PyTorch and its libraries read these when they first compute.
        os.environ.update(ATEN_CPU_CAPABILITY=args.isa, ONEDNN_MAX_CPU_ISA=args.isa.upper(), MKL_ENABLE_INSTRUCTIONS=args.isa.upper())
    with multiprocessing.Manager() as manager, multiprocessing.Pool(args.nets) as pool:
        each = pool.starmap(rates, [(args, manager.Barrier(args.nets))] * args.nets, chunksize=1)
    by_layout = [sum(nets) for nets in zip(*each, strict=False)]
    print(json.dumps({"samples_per_s": max(by_layout), "by_layout": by_layout, "flop": flop_per_image(args)}))


if __name__ == "__main__":
    main()
