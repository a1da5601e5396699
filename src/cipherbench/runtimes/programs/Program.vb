' AES-128-ECB with System.Security.Cryptography. file_job.py and chains.py give the arguments and read the report.
Option Strict On

Imports System.Diagnostics
Imports System.IO
Imports System.Security.Cryptography

Module Program
    Private ReadOnly Source As Stream = Console.OpenStandardInput()
    Private ReadOnly Target As Stream = Console.OpenStandardOutput()
    Private Key As Byte()

    Sub Main(args As String())
        Key = Convert.FromHexString(args(1))
        Dim size = Integer.Parse(args(2))
        If args(0) = "file" Then
            EncryptFile(size)
        Else
            Chain(size, Integer.Parse(args(3)), TimeSpan.FromMilliseconds(Integer.Parse(args(4))), args(5) = "renew")
        End If
    End Sub

    Private Function NewEncryptor(padding As PaddingMode) As ICryptoTransform
        Using algorithm = Aes.Create()
            algorithm.Mode = CipherMode.ECB
            algorithm.Padding = padding
            Return algorithm.CreateEncryptor(Key, Nothing)
        End Using
    End Function

    Private Sub EncryptFile(size As Integer)
        Dim all = Stopwatch.StartNew()
        Dim reading, ciphering, writing As New Stopwatch()
        Using encryptor = NewEncryptor(PaddingMode.PKCS7)
            Dim chunk(size - 1), result(size - 1) As Byte
            Dim count As Integer
            Do
                reading.Start()
                count = Source.ReadAtLeast(chunk, size, throwOnEndOfStream:=False)
                reading.Stop()

                ciphering.Start()
                If count = size Then
                    encryptor.TransformBlock(chunk, 0, count, result, 0)
                Else
                    result = encryptor.TransformFinalBlock(chunk, 0, count)
                End If
                ciphering.Stop()

                writing.Start()
                Target.Write(result, 0, result.Length)
                writing.Stop()
            Loop While count = size
            Report(all.Elapsed, reading.Elapsed, ciphering.Elapsed, writing.Elapsed)
        End Using
    End Sub

    Private Sub Chain(size As Integer, count As Integer, warmUp As TimeSpan, renew As Boolean)
        Dim start(size - 1) As Byte
        Source.ReadExactly(start, 0, size)
        Dim running = Stopwatch.StartNew()
        Dim cold = Pass(start, count, renew, Target)
        While running.Elapsed < warmUp
            Pass(start, count, renew, Stream.Null)
        End While
        Report(cold, Pass(start, count, renew, Target))
    End Sub

    Private Function Pass(start As Byte(), count As Integer, renew As Boolean, destination As Stream) As TimeSpan
        Dim block = DirectCast(start.Clone(), Byte())
        Dim following(start.Length - 1) As Byte
        Dim encryptor = NewEncryptor(PaddingMode.None)
        Dim watch = Stopwatch.StartNew()
        For i = 1 To count
            If renew Then
                encryptor.Dispose()
                encryptor = NewEncryptor(PaddingMode.None)
            End If
            encryptor.TransformBlock(block, 0, block.Length, following, 0)
            Dim spare = block
            block = following
            following = spare
        Next
        watch.Stop()
        encryptor.Dispose()
        destination.Write(block, 0, block.Length)
        Return watch.Elapsed
    End Function

    Private Sub Report(ParamArray times As TimeSpan())
        Console.Error.WriteLine("nanoseconds " & String.Join(" "c, Array.ConvertAll(times, Function(time) 100 * time.Ticks)))
    End Sub
End Module
