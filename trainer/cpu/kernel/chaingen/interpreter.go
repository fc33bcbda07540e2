package chaingen

import (
	"fmt"

	"github.com/dcid/dcid/trainer/cpu/kernel/abi"
)

// A machine has half of the vector registers as its accumulator, so that choosing an instruction costs less than running it.
type machine struct {
	Target
	Vectors
	held int
}

type handler struct {
	op   abi.Op
	mode abi.Mode
}

// Write writes the interpreter's body. It moves the arguments' cursors.
func Write(t Target, v Vectors) {
	m := machine{t, v, v.Registers / 2}
	m.Decode()
	m.choose(m.handlers())
}

// spare is a register outside the accumulator.
func (m machine) spare(i int) Reg { return Reg(m.held + i) }

// cycle is the register that holds accumulator i's part of an abi.Cycle.
func (m machine) cycle(i int) Reg { return m.spare(i % abi.CycleVectors) }

func (m machine) handlers() (all []handler) {
	for op := range abi.End + 1 {
		for mode := range abi.Modes {
			needsBF16 := mode == abi.Halves || op == abi.StoreHalf || op == abi.StoreLow || op == abi.StoreHigh
			exists := op < abi.LoadByte || mode == abi.Floats || op == abi.Sum && mode == abi.Cycle
			if exists && (m.BF16 || !needsBF16) {
				all = append(all, handler{op, mode})
			}
		}
	}
	return all
}

// choose writes a binary search for the instruction's code: Go's assembler has no jump tables.
func (m machine) choose(among []handler) {
	if len(among) == 1 {
		m.handle(among[0])
		return
	}
	half := len(among) / 2
	code := abi.Code(among[half].op, among[half].mode)
	label := fmt.Sprint("from", code)
	m.JumpIfCodeFrom(code, label)
	m.choose(among[:half])
	m.Label(label)
	m.choose(among[half:])
}

func (m machine) handle(h handler) {
	switch {
	case h.op == abi.End:
		m.Advance(m.held * m.Lanes)
		return
	case h.op >= abi.Store:
		m.write(h)
	case functions[h.op] != nil:
		m.inGroups(functions[h.op])
	default:
		if h.mode == abi.Scalar {
			m.Load(m.spare(0), abi.Scalar, 0)
		}
		if h.mode == abi.Cycle {
			for i := range abi.CycleVectors {
				m.Load(m.cycle(i), abi.Floats, i)
			}
		}
		for i := range m.held {
			m.compute(h, i)
		}
	}
	m.Jump(Next)
}

// fetch brings accumulator i's operand into a register, the given one unless it is in one already.
func (m machine) fetch(mode abi.Mode, i int, into Reg) Reg {
	switch mode {
	case abi.Scalar:
		return m.spare(0)
	case abi.Cycle:
		return m.cycle(i)
	default:
		m.Load(into, mode, i)
		return into
	}
}

func (m machine) compute(h handler, i int) {
	switch acc := Reg(i); {
	case h.op == abi.Load:
		if h.mode == abi.Floats {
			m.Prefetch(i)
		}
		if x := m.fetch(h.mode, i, acc); x != acc {
			m.Move(acc, x)
		}
	case h.op == abi.Fetch:
		m.Fetch(i)
	case h.op == abi.LoadByte:
		m.LoadBytes(acc, i)
	case h.op == abi.Sqrt:
		m.Sqrt(acc)
	case h.op == abi.SubFrom:
		m.Apply(abi.Sub, acc, m.fetch(h.mode, i, m.spare(0)), acc)
	case h.op == abi.DivInto:
		m.Apply(abi.Div, acc, m.fetch(h.mode, i, m.spare(0)), acc)
	case h.mode == abi.Floats:
		m.Apply(h.op, acc, acc, Memory(i))
	default:
		m.Apply(h.op, acc, acc, m.fetch(h.mode, i, m.spare(0)))
	}
}

// write emits a storing instruction twice: for a whole block, and for a part of one.
func (m machine) write(h handler) {
	last := fmt.Sprint("last", abi.Code(h.op, h.mode))
	m.JumpIfFewer(m.held*m.Lanes, last)
	for i := range m.held {
		if h.mode == abi.Cycle {
			m.sumInCycle(i)
		} else {
			m.writeVector(h.op, i, false)
		}
	}
	m.Jump(Next)

	m.Label(last)
	m.PreparePartial()
	for i := range m.held {
		m.JumpIfFewer(i*m.Lanes+1, Next)
		m.writeVector(h.op, i, true)
	}
}

func (m machine) sumInCycle(i int) {
	sum := m.cycle(i)
	if i < abi.CycleVectors {
		sum = Memory(i)
	}
	m.Apply(abi.Add, m.cycle(i), Reg(i), sum)
	if i >= m.held-abi.CycleVectors {
		m.Store(abi.Store, m.cycle(i), i%abi.CycleVectors, false)
	}
}

func (m machine) writeVector(op abi.Op, i int, partial bool) {
	value := Reg(i)
	if op == abi.Sum {
		m.Apply(abi.Add, m.spare(0), value, Memory(i))
		op, value = abi.Store, m.spare(0)
	}
	m.Store(op, value, i, partial)
}
