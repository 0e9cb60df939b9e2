import ij.IJ;
import ij.ImagePlus;
import ij.ImageStack;
import ij.io.Opener;
import ij.measure.Calibration;
import ij.plugin.FileInfoVirtualStack;
import ij.process.ImageProcessor;
import ij.process.LUT;
import java.io.File;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.zip.CRC32;

/**
 * Prints a line of JSON for each file with what ImageJ sees in it, or null if it does not open. A
 * plane is given as the CRC-32 of its calibrated values as big-endian floats; RGB as 0xRRGGBB.
 * Files over 1 GiB are opened as virtual stacks.
 */
public class WrittenProbe {
    static String quoted(Object text) {
        StringBuilder out = new StringBuilder("\"");
        for (char unit : (text == null ? "" : text.toString()).toCharArray())
            out.append(String.format("\\u%04x", (int) unit));
        return out + "\"";
    }

    static long checksum(ImageProcessor plane, Calibration calibration) {
        ByteBuffer values = ByteBuffer.allocate(4 * plane.getPixelCount());
        float offset = calibration.isSigned16Bit() ? -32768 : 0;
        boolean rgb = plane.getBitDepth() == 24;
        for (int i = 0; i < plane.getPixelCount(); i++)
            values.putFloat(rgb ? plane.get(i) & 0xFFFFFF : plane.getf(i) + offset);
        CRC32 sum = new CRC32();
        sum.update(values.array());
        return sum.getValue();
    }

    static ImagePlus open(File file) {
        if (file.length() > 1 << 30) return FileInfoVirtualStack.openVirtual(file.getPath());
        return new Opener().openImage(file.getPath());
    }

    static String describe(ImagePlus image) {
        Calibration steps = image.getCalibration();
        ImageStack stack = image.getStack();
        List<Long> planes = new ArrayList<>();
        List<String> labels = new ArrayList<>();
        List<List<Double>> display = new ArrayList<>();
        image.getImage();
        if (image.isComposite())
            for (LUT table : image.getLuts()) display.add(List.of(table.min, table.max));
        else display.add(List.of(image.getDisplayRangeMin(), image.getDisplayRangeMax()));
        List<Integer> colors = new ArrayList<>();
        for (LUT table : image.getLuts()) colors.add(table.getRGB(255) & 0xFFFFFF);
        for (int n = 1; n <= stack.size(); n++) {
            planes.add(checksum(stack.getProcessor(n), steps));
            labels.add(quoted(stack.getSliceLabel(n)));
        }
        return "{\"tzc\": " + List.of(image.getNFrames(), image.getNSlices(), image.getNChannels())
                + ", \"bits\": " + image.getBitDepth()
                + ", \"composite\": " + (image.getCompositeMode() == IJ.COMPOSITE)
                + ", \"steps\": "
                + List.of(steps.pixelWidth, steps.pixelHeight, steps.pixelDepth, steps.frameInterval)
                + ", \"unit\": " + quoted(steps.getUnit())
                + ", \"display\": " + display
                + ", \"colors\": " + colors
                + ", \"info\": " + quoted(image.getInfoProperty())
                + ", \"labels\": " + labels + ", \"planes\": " + planes + "}";
    }

    public static void main(String[] paths) {
        for (String path : paths) {
            ImagePlus image = open(new File(path).getAbsoluteFile());
            System.out.println(image == null ? "null" : describe(image));
        }
        System.exit(0);
    }
}
