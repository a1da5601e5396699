// AES-128-ECB with System.Security.Cryptography. file_job.py and chains.py give the arguments and read the report.
using System;
using System.Diagnostics;
using System.IO;
using System.Security.Cryptography;

using Stream input = Console.OpenStandardInput(), output = Console.OpenStandardOutput();
byte[] key = Convert.FromHexString(args[1]);
int size = int.Parse(args[2]);
if (args[0] == "file")
    EncryptFile();
else
    Chain(count: int.Parse(args[3]), warmUp: TimeSpan.FromMilliseconds(int.Parse(args[4])), renew: args[5] == "renew");

ICryptoTransform NewEncryptor(PaddingMode padding)
{
    using Aes aes = Aes.Create();
    aes.Mode = CipherMode.ECB;
    aes.Padding = padding;
    return aes.CreateEncryptor(key, null);
}

void EncryptFile()
{
    Stopwatch all = Stopwatch.StartNew(), reading = new(), ciphering = new(), writing = new();
    using ICryptoTransform encryptor = NewEncryptor(PaddingMode.PKCS7);
    byte[] chunk = new byte[size], result = new byte[size];
    int count;
    do
    {
        reading.Start();
        count = input.ReadAtLeast(chunk, size, throwOnEndOfStream: false);
        reading.Stop();

        ciphering.Start();
        if (count == size)
            encryptor.TransformBlock(chunk, 0, count, result, 0);
        else
            result = encryptor.TransformFinalBlock(chunk, 0, count);
        ciphering.Stop();

        writing.Start();
        output.Write(result);
        writing.Stop();
    } while (count == size);
    Report(all.Elapsed, reading.Elapsed, ciphering.Elapsed, writing.Elapsed);
}

void Chain(int count, TimeSpan warmUp, bool renew)
{
    byte[] start = new byte[size];
    input.ReadExactly(start);
    Stopwatch running = Stopwatch.StartNew();
    TimeSpan cold = Pass(start, count, renew, output);
    while (running.Elapsed < warmUp)
        Pass(start, count, renew, Stream.Null);
    Report(cold, Pass(start, count, renew, output));
}

TimeSpan Pass(byte[] start, int count, bool renew, Stream destination)
{
    byte[] block = (byte[])start.Clone(), next = new byte[start.Length];
    ICryptoTransform encryptor = NewEncryptor(PaddingMode.None);
    Stopwatch watch = Stopwatch.StartNew();
    for (int i = 0; i < count; i++)
    {
        if (renew)
        {
            encryptor.Dispose();
            encryptor = NewEncryptor(PaddingMode.None);
        }
        encryptor.TransformBlock(block, 0, block.Length, next, 0);
        (block, next) = (next, block);
    }
    watch.Stop();
    encryptor.Dispose();
    destination.Write(block);
    return watch.Elapsed;
}

static void Report(params TimeSpan[] times) =>
    Console.Error.WriteLine("nanoseconds " + string.Join(' ', Array.ConvertAll(times, time => 100 * time.Ticks)));
