package picture

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"image"
	"image/png"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/dcid/dcid/internal/testenv"
	"github.com/dcid/dcid/io/array"
)

// samples writes pictures of every sort, each with Pillow's height, width, channels and values in NAME.want.
const samples = `
import io, struct, zlib, numpy as np
from PIL import Image, ImageOps
y, x = np.indices((13, 19))
rgba = np.stack([13 * x, 19 * y, 128 + 120 * np.sin(x * y / 9), 255 * (x > 5) - 9 * y * (x > 9)], -1).astype("u1")
colour, deep = Image.fromarray(rgba), Image.fromarray((3001 * x + 77 * y).astype("u2"))
rgb = colour.convert("RGB")
def want(name):
    picture = ImageOps.exif_transpose(Image.open(name))
    grey = picture.mode in ("1", "L", "LA") or picture.mode.startswith("I")
    values = np.atleast_3d(np.array(picture if picture.mode.startswith("I") else picture.convert("L" if grey else "RGB")))
    np.r_[values.shape, values.transpose(2, 0, 1).ravel()].astype("<u2").tofile(name + ".want")
def save(picture, name, **options):
    picture.save(name, **options)
    want(name)
for mode in "1 L LA P RGB RGBA".split():
    save(colour.convert(mode), mode + ".png")
    if mode != "LA":
        save(colour.convert(mode), mode + ".tif", compression="tiff_lzw" if mode != "1" else "group4")
save(rgb, "keyed.png", transparency=(0, 0, 128))
save(rgb.convert("L"), "keyed-grey.png", transparency=15)
save(deep, "deep.png"); save(deep, "deep.tif"); save(deep, "deep-keyed.png", transparency=0)
chunk = lambda name, data: struct.pack(">I", len(data)) + name + data + struct.pack(">I", zlib.crc32(name + data))
def write(name, data):
    with open(name, "wb") as file:
        file.write(data)
    want(name)
def filtered(values, depth):
    "Rows under each of the five filters in turn."
    bits = (values.reshape(len(values), -1, 1) >> np.arange(depth)[::-1] & 1).reshape(len(values), -1)
    rows, step = np.packbits(bits, 1).astype(int), (values.shape[2] * depth + 7) // 8
    padded = np.pad(rows, ((1, 0), (step, 0)))
    a, b, c = padded[1:, :-step], padded[:-1, step:], padded[:-1, :-step]
    guesses = 0 * a, a, b, (a + b) // 2, np.choose(abs(a + b - c - np.array([a, b, c])).argmin(0), [a, b, c])
    return b"".join(bytes([k % 5, *(row - guesses[k % 5][k]) % 256]) for k, row in enumerate(rows))
random = np.random.default_rng(1)
adam7 = (0, 0, 8, 8), (4, 0, 8, 8), (0, 4, 4, 8), (2, 0, 4, 4), (0, 2, 2, 4), (1, 0, 2, 2), (0, 1, 1, 2)
for kind, channels, depths in (0, 1, (1, 2, 4, 8, 16)), (2, 3, (8, 16)), (3, 1, (1, 2, 4, 8)), (4, 2, (8,)), (6, 4, (8, 16)):
    for depth in depths:
        for width, height, interlaced in (11, 10, 0), (11, 10, 1), (3, 1, 1):
            values = random.integers(2**depth, size=(height, width, channels))
            passes = [values[top::down, left::across] for left, top, across, down in adam7] if interlaced else [values]
            packed = zlib.compress(b"".join(filtered(part, depth) for part in passes if part.size))
            head = chunk(b"IHDR", struct.pack(">IIBBBBB", width, height, depth, kind, 0, 0, interlaced)) + (kind == 3) * chunk(b"PLTE", random.bytes(3 << depth))
            write(f"{kind}-{depth}-{width}-{interlaced}.png", b"\x89PNG\r\n\x1a\n" + head + chunk(b"IDAT", packed[:5]) + chunk(b"IDAT", packed[5:]) + chunk(b"IEND", b""))
def jpeg(picture, **options):
    file = io.BytesIO()
    picture.save(file, "JPEG", **options)
    return file.getvalue()
def resampled(data, width, height, sampling):
    "The same blocks in units of another shape."
    at = data.index(b"\xff\xc0") + 5
    return data[:at] + struct.pack(">HHBBB", height, width, 3, 1, sampling) + data[at + 7 :]
wide = Image.fromarray((np.tile(rgba[..., :3], (2, 3, 1))[:17, :43] + random.integers(40, size=(17, 43, 3))).astype("u1"))
for subsampling in 0, 1, 2:
    save(wide, f"{subsampling}.jpg", subsampling=subsampling, quality=(100, 90, 30)[subsampling])
    save(wide, f"progressive{subsampling}.jpg", subsampling=subsampling, progressive=True, restart_marker_blocks=subsampling, quality=(98, 75, 10)[subsampling])
    for width in 1, 4, 5:
        save(rgb.crop((0, 0, width, 3)), f"narrow{width}-{subsampling}.jpg", subsampling=subsampling)
save(rgb.convert("L"), "L.jpg"); save(rgb.convert("L"), "L-subsampled.jpg", subsampling=2, progressive=True); save(rgb, "misnamed.png", format="JPEG")
save(wide, "restarts.jpg", restart_marker_blocks=1, optimize=True, subsampling=0); save(rgb, "RGB.jpg", keep_rgb=True)
save(rgb, "coarse.jpg", qtables=[list(range(20, 340, 5))]); save(rgb, "pair.jpg", format="MPO", save_all=True, append_images=[wide])
inks = jpeg(Image.frombytes("CMYK", colour.size, rgba.tobytes()))
write("CMYK.jpg", inks); write("YCCK.jpg", inks.replace(b"Adobe\0d\0\0\0\0\0", b"Adobe\0d\0\0\0\0\2"))
write("440.jpg", resampled(jpeg(wide, subsampling=1), 17, 43, 0x12)); write("411.jpg", resampled(jpeg(wide), 61, 19, 0x41))
plain = jpeg(rgb)
write("no-tables.jpg", plain[: plain.index(b"\xff\xc4")] + plain[plain.index(b"\xff\xda") :])
write("stray.jpg", plain.replace(b"\xff\xdb", b"\0\0\xff\xff\xdb").replace(b"\xff\xd9", b"\xff\xff\xd9 and more"))
for name, data in ("bad-12-bits.jpg", plain.replace(b"\xff\xc0\0\x11\x08", b"\xff\xc1\0\x11\x0c")), ("bad-cut.jpg", plain[:-9]), ("bad-empty.jpg", resampled(plain, 9000, 9000, 0x22)):
    with open(name, "wb") as file:
        file.write(data)
save(rgb, "lossy.webp"); save(colour, "lossy-alpha.webp"); save(colour, "lossless.webp", lossless=True, exact=True)
for orientation in range(10):
    exif = Image.Exif()
    exif[274] = orientation
    save(rgb, f"turn{orientation}.png", exif=exif)
    if orientation in (3, 6):
        for extension in "jpg", "tif", "webp":
            save(rgb, f"turn{orientation}.{extension}", exif=exif)
        save(deep, f"turn{orientation}-deep.png", exif=exif)
rgb.save("bad.gif"); colour.convert("F").save("bad-float.tif"); rgb.save("bad-moving.webp", save_all=True, append_images=[rgb.rotate(9)])
`

// decoder serves all files, so that any trace of one in the next would show.
var decoder Decoder

func read(path string, format Format) (*Picture, error) {
	f, err := Open(path)
	if err != nil {
		return nil, err
	}
	if format == (Format{}) {
		format = f.Format
	}
	return decoder.Decode(f, format)
}

// compare gives the largest and the mean difference from the values of one channel after another.
func compare(p *Picture, want []float32) (most, mean float64) {
	values := make([]float32, p.Width*p.Height)
	for c := range p.Channels {
		p.Floats(c, values)
		for i, v := range values {
			gap := math.Abs(float64(v - want[c*len(values)+i]))
			most, mean = max(most, gap), mean+gap/float64(len(want))
		}
	}
	return most, mean
}

func TestEverySortMatchesPillow(t *testing.T) {
	vectors := hasVectors
	testenv.Files(t, "samples", samples, func(dir string) {
		defer func() { hasVectors = vectors }()
		answers, _ := filepath.Glob(filepath.Join(dir, "*.want"))
		if len(answers) < 100 {
			t.Fatalf("only %d answers", len(answers))
		}
		for i, answer := range slices.Repeat(answers, 2) {
			hasVectors = vectors && i < len(answers)
			path := strings.TrimSuffix(answer, ".want")
			data, _ := os.ReadFile(answer)
			want := make([]float32, len(data)/2)
			array.Decode(want, data, array.Type{Kind: array.Uint, Size: 2})
			p, err := read(path, Format{})
			if err != nil || [3]float32(want) != [3]float32{float32(p.Height), float32(p.Width), float32(p.Channels)} {
				t.Errorf("%s: got %v, error %v; want the shape %v", filepath.Base(path), p, err, want[:3])
				continue
			}
			most, mean := compare(p, want[3:])
			if f, _ := Open(path); most > 3 || mean > 0.5 || most > 0 && (f.codec.name != "WebP" || strings.Contains(path, "lossless")) {
				t.Errorf("%s differs from Pillow by up to %v, and by %.2f on average", filepath.Base(path), most, mean)
			}
		}
		for name, words := range map[string]string{
			"bad.gif": "is not a PNG", "bad-float.tif": "save it as PNG", "bad-moving.webp": "no still WebP", "none.png": "no such file",
			"bad-12-bits.jpg": "samples of 12 bits", "bad-cut.jpg": "ends before its last pixel", "bad-empty.jpg": "ends before its last pixel",
		} {
			_, err := read(filepath.Join(dir, name), Format{})
			testenv.WantError(t, err, name, words)
		}
		checkDamage(t, answers)
	})
}

// checkDamage cuts each file short, which must fail or change nothing, and changes bytes, which must not panic.
func checkDamage(t *testing.T, answers []string) {
	random, dir := rand.New(rand.NewPCG(1, 1)), t.TempDir()
	for _, answer := range answers {
		data, _ := os.ReadFile(strings.TrimSuffix(answer, ".want"))
		for try := range 12 {
			damaged, path := bytes.Clone(data), filepath.Join(dir, fmt.Sprint(filepath.Base(answer), try))
			if try < 2 {
				damaged = damaged[:random.IntN(len(data)/3)]
			} else {
				damaged[random.IntN(min(len(data), 200*try))] ^= 1 << random.IntN(8)
			}
			if err := os.WriteFile(path, damaged, 0o666); err != nil {
				t.Fatal(err)
			}
			if f, err := Open(path); err == nil && f.Width*f.Height < 1<<16 {
				if _, err := decoder.Decode(f, f.Format); err == nil && try < 2 {
					t.Errorf("a third of %s was read", filepath.Base(answer))
				}
			}
		}
	}
}

func TestPhotographsMatchPillow(t *testing.T) {
	paths, _ := filepath.Glob(testenv.Shared(t, "data", "photos") + "/*/000*.jpg")
	for mode, format := range map[string]Format{"RGB": {Channels: 3}, "L": {Channels: 1}} {
		data := testenv.Python(t, `
import sys, numpy as np
from PIL import Image
for path in sys.argv[2:]:
    sys.stdout.buffer.write(np.atleast_3d(np.array(Image.open(path).convert(sys.argv[1]))).transpose(2, 0, 1).tobytes())`, append([]string{mode}, paths...)...)
		want := make([]float32, 32*32*format.Channels)
		for i, path := range paths {
			p, err := read(path, format)
			if err != nil {
				t.Fatal(err)
			}
			array.Decode(want, data[i*len(want):], array.Uint8)
			if most, mean := compare(p, want); most > 0 {
				t.Errorf("%s as %s differs from Pillow by up to %v, and by %.2f on average", path, mode, most, mean)
			}
		}
	}
}

func TestAHugeHeaderIsRefused(t *testing.T) {
	var file bytes.Buffer
	if err := png.Encode(&file, image.NewGray(image.Rect(0, 0, 1, 1))); err != nil {
		t.Fatal(err)
	}
	data, path := file.Bytes(), filepath.Join(t.TempDir(), "huge.png")
	binary.BigEndian.PutUint32(data[16:], 60000)
	binary.BigEndian.PutUint32(data[20:], 50000)
	binary.BigEndian.PutUint32(data[29:], crc32.ChecksumIEEE(data[12:29]))
	if err := os.WriteFile(path, data, 0o666); err != nil {
		t.Fatal(err)
	}
	_, err := Open(path)
	testenv.WantError(t, err, "huge.png", "claims 60000 × 50000 pixels")
}
