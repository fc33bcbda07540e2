package picture

import "github.com/dcid/dcid/io/jpeg"

func jpegHeader(data []byte) (Header, []byte, error) {
	h, err := jpeg.ReadHeader(data)
	format := Format{Channels: 3}
	if h.Space == jpeg.Grey {
		format.Channels = 1
	}
	return Header{h.Size.X, h.Size.Y, format}, h.Exif, err
}

func (d *Decoder) decodeJPEG(data []byte) (planes [][]uint8, low []uint8, err error) {
	h, components, err := d.jpeg.Decode(data)
	if err != nil {
		return nil, nil, err
	}
	var k *conversion
	if h.Space == jpeg.YCbCr || h.Space == jpeg.YCCK {
		k = fullRange
	}
	if planes = d.fullSize(components, h.Size, k); len(planes) < 4 {
		return planes, nil, nil
	}
	var inverted uint8
	if h.Space == jpeg.CMYK {
		inverted = 0xff
	}
	// Each ink takes its share of the light that the black one leaves.
	for _, plane := range planes[:3] {
		for i, light := range planes[3] {
			plane[i] = light - uint8((uint32(plane[i]^inverted)*uint32(light)+127)/255)
		}
	}
	return planes[:3], nil, nil
}
