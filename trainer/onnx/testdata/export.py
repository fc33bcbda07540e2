"""Exports networks with both of PyTorch's exporters, beside what onnxruntime and PyTorch compute of them.

python export.py small networks       # the files that are committed
python export.py torchvision FOLDER   # 2 GB, for `go test ./trainer/onnx -run Outside -networks FOLDER`
"""

import sys
from pathlib import Path

import numpy as np
import onnxruntime
import torch
from torch import nn
from torchvision import models, ops
from torchvision.models.densenet import _DenseBlock, _Transition
from torchvision.models.resnet import BasicBlock


class Channels(nn.Module):
    """Channels shuffled, and then moved last for a layer norm and a dense layer."""

    def __init__(self):
        super().__init__()
        self.norm, self.dense = nn.LayerNorm(8), nn.Linear(8, 8)

    def forward(self, x):
        n, _, h, w = x.shape
        x = x.reshape(n, 2, 4, h, w).transpose(1, 2).reshape(n, 8, h, w)
        return self.dense(self.norm(x.permute(0, 2, 3, 1))).permute(0, 3, 1, 2)


def head(channels, pool=nn.AdaptiveAvgPool2d):
    return pool(1), nn.Flatten(), nn.Dropout(), nn.Linear(channels, 5)


def small():
    yield (
        "blocks",
        (3, 30, 26),
        nn.Sequential(
            ops.Conv2dNormActivation(3, 8, 7, 2),
            nn.MaxPool2d(3, 2, 1),
            BasicBlock(8, 8),
            ops.Conv2dNormActivation(8, 8, 5, groups=8, activation_layer=nn.SiLU),
            ops.SqueezeExcitation(8, 2),
            _DenseBlock(2, 8, 1, 4, 0),
            _Transition(16, 8),
            nn.ReLU6(),
            *head(8),
        ),
    )
    yield (
        "unusual",
        (1, 21, 24),
        nn.Sequential(
            nn.Conv2d(1, 8, (1, 4), (1, 2), (0, 2)),
            nn.LeakyReLU(),
            nn.Conv2d(8, 8, 3, padding=2, dilation=2, groups=2),
            nn.Hardswish(),
            nn.MaxPool2d(3, 2, ceil_mode=True),
            nn.AvgPool2d(3, 1, 1),
            Channels(),
            nn.AvgPool2d(3, 2, 1, count_include_pad=False),
            nn.Tanh(),
            nn.Flatten(),
            nn.Linear(120, 5),
        ),
    )
    yield "attention", (3, 16, 16), models.VisionTransformer(16, 4, 2, 2, 8, 16, num_classes=5)
    yield (
        "volumes",
        (2, 9, 10, 12),
        nn.Sequential(
            ops.Conv3dNormActivation(2, 4, 3),
            nn.MaxPool3d(2),
            nn.Conv3d(4, 6, 3, 2, 1),
            nn.InstanceNorm3d(6, affine=True),
            nn.GELU(),
            *head(6, nn.AdaptiveAvgPool3d),
        ),
    )
    yield (
        "upsampling",
        (3, 12, 12),
        nn.Sequential(
            nn.Conv2d(3, 8, 3, 2, 1),
            nn.GroupNorm(2, 8),
            nn.ELU(),
            nn.ConvTranspose2d(8, 8, 4, 2, 1),
            nn.Softplus(),
            nn.Upsample(scale_factor=2),
            nn.ReflectionPad2d(1),
            nn.Conv2d(8, 4, 3),
            *head(4),
        ),
    )


def torchvision():
    for name in "resnet18", "mobilenet_v2", "efficientnet_b0", "vit_b_32", "densenet121", "vgg11":
        yield name, (3, 224, 224), models.get_model(name)


def export(stem, shape, network):
    pixels = torch.randint(256, (2, *shape), dtype=torch.uint8)
    x = (pixels / 255).requires_grad_()
    # Untrained networks have layers of zeros, and batch norms that let the signal fade.
    with torch.no_grad():
        for weight in network.parameters():
            if weight.std().nan_to_num() == 0:
                weight.add_(0.05 * torch.randn_like(weight))
        for layer in network.modules():
            if hasattr(layer, "momentum"):
                layer.momentum = 1.0
        network.train()(x)
    output = network.eval()(x)
    (output * torch.arange(output.shape[1]).cos()).sum().backward()
    np.save(f"{stem}.pixels.npy", pixels.movedim(1, -1).contiguous())
    np.save(f"{stem}.gradient.npy", x.grad.movedim(1, -1).contiguous())
    for exporter in "script", "dynamo":
        path, one = f"{stem}.{exporter}.onnx", x[:1].detach()
        if exporter == "script":
            torch.onnx.export(network, one, path, input_names=["x"], dynamic_axes={"x": {0: "n"}}, dynamo=False)
        else:
            # onnxscript 0.5.6 gives two convolutions of one input the same bias when it folds their batch norms.
            optimize = stem.name != "resnet18"
            program = torch.onnx.export(network, (one,), input_names=["x"], optimize=optimize, verbose=False)
            for node in program.model.graph:
                node.metadata_props.clear()  # stack traces, with this machine's paths
            program.save(path, external_data=True)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        session = onnxruntime.InferenceSession(path, options)
        answer = [session.run(None, {"x": row[None]})[0][0] for row in x.detach().numpy()]
        np.testing.assert_allclose(answer, output.detach(), atol=1e-4)
        np.save(f"{path}.npy", answer)


if __name__ == "__main__":
    torch.manual_seed(0)
    for name, shape, network in {"small": small, "torchvision": torchvision}[sys.argv[1]]():
        export(Path(sys.argv[2]) / name, shape, network)
