package losses

// The parts of the adversarial loss, from which a test builds it another way.
var (
	Halves              = Adversarial.halves
	Discriminate        = Adversarial.discriminate
	SquaredCorrelations = squaredCorrelations
)

const HeadWeight = headWeight
