// Files in the manner of various loggers. All are written for these tests.
#include "tests/formats/read_text.h"

namespace dendro {
namespace {

using doctest::Contains;

TEST_CASE("the serial, the zone and the units are taken from where a file plainly states them") {
  check_cases({
      {"\"TOA5\",\"Pier\",\"CR300\",\"4711\",\"OS\",\"CPU:x\",\"1\",\"T\"\n\"TIMESTAMP\",\"RECORD\",\"BattV\"\n"
       "\"TS\",\"RN\",\"Volts\"\n\"\",\"\",\"Min\"\n\"2024-01-15 08:00:00\",0,12.5\n",
       "timezone=UTC", "4711/BattV 2024-01-15T08:00:00Z 12.5 BattV:Volts"},
      {"Serial_number:\n2026\nLocation:\nWell\nLEVEL\nUNIT: m\nOffset: 0.0 "
       "m\nDate,Time,ms,LEVEL\n2024/01/15,08:00:00,500,1.5\n",
       "timezone=UTC", "2026/LEVEL 2024-01-15T08:00:00.500Z 1.5 LEVEL:m"},
      {"Plot Title: x\n#,\"Date Time, GMT+02:00\",\"Temp, °C (LGR S/N: 20371105, SEN S/N: 7)\"\n1,01/15/24 08:00:00 "
       "AM,3\n",
       "channel=t&date_order=mdy", "20371105/t 2024-01-15T06:00:00Z 3 t:°C"},
      {"# Device SN = A-77\n# Time zone: Europe/Oslo\n# time,Level (m),Phase(A)\n2024-01-15 08:00,1,2\n", "",
       "A-77/Level (m) 2024-01-15T07:00:00Z 1; A-77/Phase(A) 2024-01-15T07:00:00Z 2 Level (m):m"},
      {"Seriennummer;0815\nUTC offset;-3\n\nDatum;Uhrzeit;Druck\n;;[hPa]\n15.01.2024;08.00.00;1013,25\n", "",
       "0815/Druck 2024-01-15T11:00:00Z 1013.25 Druck:hPa"},
      {"[Logger]\n Serial number =K9\n Clock = UTC+1\n[Channel 1]\n Name =P\n Range =10.0 cm\n[Data]\n1\n"
       "2024/01/15 08:00:00.0   1.5\nEND OF DATA FILE\n",
       "", "K9/P 2024-01-15T07:00:00Z 1.5 P:cm"},
      {"Serial: 1\nTime zone: UTC+1\ntime,F [kN]\n2024-01-15 08:00,1\n", "serial=S&timezone=UTC&unit=N",
       "S/F [kN] 2024-01-15T08:00:00Z 1 F [kN]:N"},
  });
}

TEST_CASE("what a preamble states only vaguely is asked for") {
  const auto failure = [](std::string preamble, const char* parameters) {
    return doctest::String(read_text(preamble + "\ntime,v\n2024-01-15 08:00,1\n", parameters).failure.c_str());
  };
  for (const char* preamble :
       {"Serial: 1\nSerial: 2", "Serial number,11,12", "Serial: ..00-T41  216.", "Sensor serial: 5"}) {
    CHECK(failure(preamble, "timezone=UTC") == Contains("--serial"));
  }
  for (const char* preamble : {"Time zone: CET", "Time zone: (UTC+01:00) Amsterdam", "Exported: 2024-02-01 10:00 UTC+1",
                               "Clock = UTC+1\nPC = UTC+2"}) {
    CHECK(failure(preamble, "serial=S") == Contains("--timezone"));
  }
  CHECK(failure("Unit: \xb0"
                "C",
                "serial=S&timezone=UTC") == Contains("--encoding"));
}

TEST_CASE("a time may be spread over columns, or have no marks") {
  const char* told = "serial=S&timezone=UTC";
  const char* expected = "S/v 2024-01-15T08:05:00Z 2";
  check_cases({
      {"#YY MM DD hh mm v\n#yr mo dy hr mn -\n2024 01 15 08 05 2\n2024 01 15 08 00 MM\n", told, expected},
      {"Day,Month,Year,Hour,Minute,Second,v\n15,1,24,8,5,0,2\n", told, expected},
      {"Year,DOY,HHMM,v\n2024,15,805,2\n", told, expected},
      {"Year,Month,Day,Time,v\n2024,1,15,08:05,2\n", told, expected},
      {"Date,Hour,Min,v\n2024-01-15,8,5,2\n", told, expected},
      {"Date;Time;v\n20240115;0805;2\n", told, expected},
      {"Date Time v\n01/15/2024 08:05:00 AM 2\n", told, expected},
      {"Date,Time,Half,v\n01/15/2024,08:05,PM,2\n", told, "S/v 2024-01-15T20:05:00Z 2"},
      {"01/15/2024 12:05 AM 2\n", "serial=S&timezone=UTC&channel=v", "S/v 2024-01-15T00:05:00Z 2"},
      {"Date\tTime\tv\n2024-01-15\t8:05p\t2\n", told, "S/v 2024-01-15T20:05:00Z 2"},
      {"time,v\n2024-01-15_8:05 a.m.,2\n", told, expected},
      {"TIMESTAMP,v\n202401150805,2\n", told, expected},
      {"time,v\n20240115T080500Z,2\n", "serial=S", expected},
      {"# time v\n2024-01-15 08:05:00 2\n", told, expected},
      {"STATIONS_ID;MESS_DATUM;v;eor\n  44;2024011508; 2;eor\n", "timezone=UTC", "44/v 2024-01-15T08:00:00Z 2"},
      {"2024,1,15,8,5,2\n",
       "serial=S&channel=v&timezone=UTC&time_column=1&time_column=2&time_column=3&time_column=4&time_column=5",
       expected},
  });
  CHECK(doctest::String(read_text("Year,Month,Day,v\n2024,2,30,1\n", told).problems().c_str()) == Contains("no date"));
  CHECK(read_text("Date,Time,v\n2024-01-15,85,2\n", told).report.rejected == 1);
}

TEST_CASE("columns that name series or count rows are known by what they hold") {
  check_cases({
      {"time,sensor_id,parameter,value,unit,depth\n1700000000,A,t,1,C,9\n1700000000,A,rh,50,%,9\n", "",
       "A/rh 2023-11-14T22:13:20Z 50; A/t 2023-11-14T22:13:20Z 1 rh:% t:C"},
      {"Store 2,Time,T (°C) (77),Serial Number\n1,1700000000,,0101\n2,1700000001,\n3,1700000002,5\n", "",
       "0101/T (°C) (77) 2023-11-14T22:13:22Z 5 T (°C) (77):°C"},
  });
}

TEST_CASE("grouped thousands are read where they are beyond doubt") {
  const char* expected = "S/v 2023-11-14T22:13:20Z -1250.5";
  check_cases({{"time,v,ip\n1700000000,\"-1,250.5\",10.100.200.250\n", "serial=S", expected},
               {"time;v\n1700000000;-1.250,50\n", "serial=S", expected},
               {"time;v\n1700000000;\u22121\u00a0250,5\n", "serial=S", expected},
               {"time;v\n1700000000;-1'250.5\n", "serial=S", expected},
               {"time;v\n1700000000;1,250\n", "serial=S&decimal_mark=point", "S/v 2023-11-14T22:13:20Z 1250"}});
  for (const char* cell : {"1,25.5", "1234,567.5", "0,250.5", "1,2e1.5", "1 2"}) {
    CHECK(read_text(fmt::format("time;v\n1700000000;{}\n", cell), "serial=S&decimal_mark=point").report.rejected == 1);
  }
}

TEST_CASE("text under a table is left out, but a damaged last row is rejected") {
  const std::string table = "time,v\n1700000000,1\n1700000001,2\n";
  for (const char* trailer : {"END OF DATA\n", "\nMin,1\nMax,2\n", "(2 rows)\n\n", "Downloaded by:,Ann", "EOF\n\x1a"}) {
    INFO(std::string(trailer));
    const TextRead read = read_text(table + trailer, "serial=S");
    CHECK(read.problems() == "");
    CHECK(read.report.stored == 2);
    CHECK(doctest::String(read.report.notices.back().c_str()) == Contains("is left out"));
  }
  for (const char* row : {"17000", "never,3\n", "1700000002,x\n", "2023-11-14T2\nEND\n", "oops\n1700000000,1\n"}) {
    INFO(std::string(row));
    CHECK(read_text(table + row, "serial=S").problems().starts_with("4: "));
  }
}

TEST_CASE("flags name the header and the columns, and pick and rename channels") {
  const char* wide = "time,a,b1,b2\n1700000000,oops,2,3\n";
  check_cases({
      {"who,what,when,made,x,q\nA,t,1700000000,1600000000,5,2\n",
       "serial_column=who&channel_column=what&time_column=when&value_column=x&flags_column=q",
       "A/t 2023-11-14T22:13:20Z 5 [2]"},
      {"A,t,1700000000,5\n", "serial_column=1&channel_column=2&time_column=3&value_column=4",
       "A/t 2023-11-14T22:13:20Z 5"},
      {"time,group\nstamp,v\n1700000000,5\n", "serial=S&header_line=2", "S/v 2023-11-14T22:13:20Z 5"},
      {"time,v\n1700000000,5\n", "serial=S&header_line=2", ""},
      {"t,v\n0.5,5\n", "serial=S&time_column=t&time_unit=s&shift=1d", "S/v 1970-01-02T00:00:00.500Z 5"},
      {"time^v\n1700000000^5\n", "serial=S&separator=^", "S/v 2023-11-14T22:13:20Z 5"},
      {wide, "serial=S&pick=b*&skip=b2&rename=b1=c", "S/c 2023-11-14T22:13:20Z 2"},
      {"serial,channel,time,value\nA,t,1700000000,1\nA,u,1700000000,2\nA,u,1700000001,x\n", "pick=t&rename=t=c",
       "A/c 2023-11-14T22:13:20Z 1"},
  });
  for (const char* wrong :
       {"pick=c", "rename=c=d", "rename=b1=b2", "value_column=z", "time_column=z", "header_line=9"}) {
    const std::string name =
        spell(Spelling::flag, std::string_view(wrong).substr(0, std::string_view(wrong).find('=')));
    CHECK(doctest::String(read_text(wide, std::string("serial=S&") + wrong).failure.c_str()) == Contains(name.c_str()));
  }
}

TEST_CASE("times are shifted first, and then held against the span and the clock") {
  const char* text = "time,v\n2024-01-14 23:30,1\n2024-01-15 12:00,2\n2024-01-15 23:30,3\n2099-01-01 00:00,4\n";
  const TextRead read =
      read_text(text, "serial=S&timezone=%2B02:00&shift=1h&from=2024-01-14T22:00Z&to=2024-01-15T22:00Z");
  CHECK(read.readings() == "S/v 2024-01-14T22:30:00Z 1; S/v 2024-01-15T11:00:00Z 2");
  CHECK(read.report.skipped == 2);
  CHECK(read.problems() == "");
  CHECK(read_text("time,v\n1900000000,1\n", "serial=S&shift=-200000000s").readings() == "S/v 2023-11-14T22:13:20Z 1");
  CHECK(read_text("time,v\n1700000000,1\n", "serial=S&shift=200000000s").report.rejected == 1);
}

TEST_CASE("a last line without an end is stored with a notice, or left for next time") {
  const char* text = "time,v\n1700000000,1.25\n1700000001,1.2";
  const TextRead whole = read_text(text, "serial=S");
  CHECK(whole.report.stored == 2);
  CHECK(doctest::String(whole.report.notices.back().c_str()) == Contains("line 3 has no line end"));
  const TextRead growing = read_text(text, "serial=S&growing=true");
  CHECK(growing.readings() == "S/v 2023-11-14T22:13:20Z 1.25");
  CHECK(doctest::String(growing.report.notices.back().c_str()) == Contains("line 3 has no line end, and is left"));
}

}  // namespace
}  // namespace dendro
