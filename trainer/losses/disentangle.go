package losses

import (
	"fmt"

	"github.com/gomlx/gomlx/core/graph"

	"github.com/dcid/dcid/trainer/arch"
	"github.com/dcid/dcid/trainer/nn"
)

// A Disentangler is an encoder, which reads named attributes and a residual code
// from an image, and a generator, which draws the image again from both.
//
// A row has two values for each attribute: its label, which is a standardised
// number or a class's number, and then 1 if it is labelled or else 0.
type Disentangler struct {
	// Spec is the encoder. Its Outputs is the size of the residual code.
	Spec arch.Spec
	// Classes has each attribute's number of classes, or 0 for a number.
	Classes []int
	// Penalty is between the residual and each attribute. Its Taps are not used.
	Penalty Penalty
	// Drawing is the weight of the reconstruction's mean squared error.
	Drawing float64
	// Editing is the weight of the encoder's errors on edited images, in the attributes that were asked for.
	Editing float64
}

// An encoding is what the encoder reads from a batch.
type encoding struct {
	residual *nn.Node
	// outputs has each attribute's value or logits.
	outputs []*nn.Node
}

func (m Disentangler) encode(s nn.Scope, x *nn.Node) (e encoding) {
	s = s.In("encoder")
	features := m.Spec.Encode(s, x)
	e.residual = s.In("residual").Standardize(s.In("residual").Linear(features, m.Spec.Outputs))
	e.outputs = m.heads(s, features)
	return e
}

// heads gives each attribute's value or logits.
func (m Disentangler) heads(s nn.Scope, features *nn.Node) (outputs []*nn.Node) {
	for i, classes := range m.Classes {
		outputs = append(outputs, s.In(fmt.Sprint("attribute", i+1)).Linear(features, max(1, classes)))
	}
	return outputs
}

// attributes gives each attribute's code: its label where there is one, and else
// the encoder's prediction. Only the labels train that prediction, so that the
// encoder cannot pass anything else to the generator through it.
func (m Disentangler) attributes(e encoding, values *nn.Node) (codes []*nn.Node) {
	for i, classes := range m.Classes {
		label, labelled, predicted := nn.Columns(values, 2*i, 2*i+1), nn.Columns(values, 2*i+1, 2*i+2), e.outputs[i]
		if classes > 0 {
			label, predicted = nn.OneHot(label, classes), graph.Softmax(predicted)
		}
		codes = append(codes, graph.StopGradient(graph.Add(graph.Mul(label, labelled), graph.Mul(predicted, graph.OneMinus(labelled)))))
	}
	return codes
}

func (m Disentangler) generate(s nn.Scope, residual *nn.Node, attributes []*nn.Node) *nn.Node {
	return m.Spec.Generate(s.In("generator"), graph.Concatenate(append([]*nn.Node{residual}, attributes...), 1))
}

// Loss is the reconstruction error, the errors on the row's labels, the penalties, and the errors of edits.
func (m Disentangler) Loss(s nn.Scope, x, values *nn.Node) *nn.Node {
	e := m.encode(s, x)
	codes := m.attributes(e, values)
	loss := graph.MulScalar(SquaredError(nn.Flatten(m.generate(s, e.residual, codes)), nn.Flatten(x)), m.Drawing)
	residual := m.Penalty.seen(s, e.residual)
	for i, code := range codes {
		loss = graph.Add(loss, m.labelError(i, e.outputs[i], values))
		loss = graph.Add(loss, m.Penalty.between(residual, code, nil))
	}
	if m.Editing > 0 {
		loss = graph.Add(loss, graph.MulScalar(m.editError(s, e.residual, codes), m.Editing))
	}
	return loss
}

// labelError is each row's error in one attribute, or 0 if it has no label.
func (m Disentangler) labelError(attribute int, outputs, values *nn.Node) *nn.Node {
	criterion := SquaredError
	if m.Classes[attribute] > 0 {
		criterion = CrossEntropy
	}
	label, labelled := nn.Columns(values, 2*attribute, 2*attribute+1), nn.Columns(values, 2*attribute+1, 2*attribute+2)
	return graph.Mul(criterion(outputs, label), graph.Reshape(labelled, -1))
}

// editError draws a quarter of the batch with other rows' attributes, and is the encoder's mean error in reading
// those back. Only the generator learns from it: it learns to follow its attributes, whatever the residual suggests.
func (m Disentangler) editError(s nn.Scope, residual *nn.Node, codes []*nn.Node) *nn.Node {
	n := nn.BatchSize(residual)
	from := func(first int, x *nn.Node) *nn.Node {
		return graph.Slice(graph.Concatenate([]*nn.Node{x, x}, 0), graph.AxisRange(first, first+(n+3)/4))
	}
	var asked []*nn.Node
	for i, code := range codes {
		asked = append(asked, from(1+i%max(1, n-1), code))
	}
	read := m.encode(s.Fixed(), m.generate(s.Again(), graph.StopGradient(from(0, residual)), asked)).outputs
	sum := graph.ScalarZero(s.Graph(), residual.DType())
	for i, classes := range m.Classes {
		criterion := SquaredError
		if classes > 0 {
			criterion = softCrossEntropy
		}
		sum = graph.Add(sum, graph.ReduceAllMean(criterion(read[i], asked[i])))
	}
	return sum
}

// JudgeLoss trains a network of the encoder's architecture on the labels alone.
func (m Disentangler) JudgeLoss(s nn.Scope, x, values *nn.Node) (loss *nn.Node) {
	loss = graph.ScalarZero(s.Graph(), x.DType())
	for i, outputs := range m.heads(s, m.Spec.Encode(s, x)) {
		loss = graph.Add(loss, m.labelError(i, outputs, values))
	}
	return loss
}

// Judge gives that network's value or logits for one attribute.
func (m Disentangler) Judge(attribute int) nn.Function {
	return func(s nn.Scope, x, _ *nn.Node) *nn.Node { return m.heads(s, m.Spec.Encode(s, x))[attribute] }
}

// Residual gives the residual code.
func (m Disentangler) Residual(s nn.Scope, x, _ *nn.Node) *nn.Node { return m.encode(s, x).residual }

// Encode gives the residual code, and then each attribute's value or logits.
func (m Disentangler) Encode(s nn.Scope, x, _ *nn.Node) *nn.Node {
	e := m.encode(s, x)
	return graph.Concatenate(append([]*nn.Node{e.residual}, e.outputs...), 1)
}

// Redraw draws each image from its own residual and attributes, but for those that its values label.
func (m Disentangler) Redraw(s nn.Scope, x, values *nn.Node) *nn.Node {
	e := m.encode(s, x)
	return m.generate(s, e.residual, m.attributes(e, values))
}
