# One network learns both the object's shape and whether the floor's hue is above
# 0.45, and another learns only the floor. What does the first know that the
# second does not, and where in the picture is it?
params:
  count: 60000        # scenes, of 480,000
  seed: 1
stages:
  scenes: {run: render_shapes, count: $count}
  split:  {run: split, data: scenes, validation: 0.05, test: 0.05, seed: $seed}
  trait:  {run: target, data: scenes, split: split, value: "class(shape + 4 * (floor_hue > 0.45))"}
  floor:  {run: target, data: scenes, split: split, value: "class(floor_hue > 0.45)"}
  whole:  {run: train, data: scenes, split: split, target: trait, model: resnet2d, width: 0.5, epochs: 1, batch: 128, decay: 1, precision: bf16, seed: $seed}
  part:   {run: train, data: scenes, split: split, target: floor, model: resnet2d, width: 0.5, epochs: 1, batch: 128, decay: 1, precision: bf16, seed: $seed}
  both:   {run: compare, a: whole, b: part, data: scenes, split: split, target: trait}
