// AES-128-ECB with javax.crypto. file_job.py and chains.py give the arguments and read the report.
import java.io.FileDescriptor;
import java.io.FileInputStream;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.security.GeneralSecurityException;
import javax.crypto.Cipher;
import javax.crypto.spec.SecretKeySpec;

public final class Program {
    private static final InputStream INPUT = new FileInputStream(FileDescriptor.in);
    private static final OutputStream OUTPUT = new FileOutputStream(FileDescriptor.out);
    private final SecretKeySpec key;

    private Program(String hex) {
        byte[] bytes = new byte[hex.length() / 2];
        for (int i = 0; i < bytes.length; i++) {
            bytes[i] = (byte) Integer.parseInt(hex, 2 * i, 2 * i + 2, 16);
        }
        key = new SecretKeySpec(bytes, "AES");
    }

    public static void main(String[] args) throws GeneralSecurityException, IOException {
        Program program = new Program(args[1]);
        int size = Integer.parseInt(args[2]);
        if (args[0].equals("file")) {
            program.encryptFile(size);
        } else {
            program.chain(size, Integer.parseInt(args[3]), Long.parseLong(args[4]), args[5].equals("renew"));
        }
    }

    private Cipher newCipher(String transformation) throws GeneralSecurityException {
        Cipher cipher = Cipher.getInstance(transformation);
        cipher.init(Cipher.ENCRYPT_MODE, key);
        return cipher;
    }

    private void encryptFile(int size) throws GeneralSecurityException, IOException {
        long began = System.nanoTime(), reading = 0, ciphering = 0, writing = 0;
        Cipher cipher = newCipher("AES/ECB/PKCS5Padding"); // Java's name for PKCS#7.
        byte[] chunk = new byte[size], result = new byte[cipher.getOutputSize(size)];
        int count;
        do {
            long start = System.nanoTime();
            count = INPUT.readNBytes(chunk, 0, size);
            long read = System.nanoTime();
            int length = count == size ? cipher.update(chunk, 0, count, result) : cipher.doFinal(chunk, 0, count, result);
            long ciphered = System.nanoTime();
            OUTPUT.write(result, 0, length);
            reading += read - start;
            ciphering += ciphered - read;
            writing += System.nanoTime() - ciphered;
        } while (count == size);
        report(System.nanoTime() - began, reading, ciphering, writing);
    }

    private void chain(int size, int count, long warmUpMillis, boolean renew) throws GeneralSecurityException, IOException {
        byte[] start = INPUT.readNBytes(size);
        long began = System.nanoTime();
        long cold = pass(start, count, renew, OUTPUT);
        while (System.nanoTime() - began < warmUpMillis * 1_000_000) {
            pass(start, count, renew, OutputStream.nullOutputStream());
        }
        report(cold, pass(start, count, renew, OUTPUT));
    }

    private long pass(byte[] start, int count, boolean renew, OutputStream destination)
            throws GeneralSecurityException, IOException {
        byte[] block = start.clone(), next = new byte[start.length];
        Cipher cipher = newCipher("AES/ECB/NoPadding");
        long began = System.nanoTime();
        for (int i = 0; i < count; i++) {
            if (renew) {
                cipher = newCipher("AES/ECB/NoPadding");
            }
            cipher.update(block, 0, block.length, next);
            byte[] spare = block;
            block = next;
            next = spare;
        }
        long elapsed = System.nanoTime() - began;
        destination.write(block);
        return elapsed;
    }

    private static void report(long... times) {
        StringBuilder line = new StringBuilder("nanoseconds");
        for (long time : times) {
            line.append(' ').append(time);
        }
        System.err.println(line);
    }
}
