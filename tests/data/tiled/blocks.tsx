<?xml version="1.0" encoding="UTF-8"?>
<tileset version="1.8" tiledversion="1.8.2" name="olgen-tiles" tilewidth="16" tileheight="16" tilecount="48" columns="8">
 <image source="art.png" width="128" height="96"/>
 <tile id="0" type="ground">
  <properties>
   <property name="character" value="X"/>
   <property name="solid" type="bool" value="true"/>
  </properties>
 </tile>
 <tile id="1" type="ground">
  <properties>
   <property name="character" value="X"/>
   <property name="solid" type="bool" value="true"/>
  </properties>
 </tile>
 <tile id="2" type="stone">
  <properties>
   <property name="character" value="#"/>
   <property name="solid" type="bool" value="true"/>
  </properties>
 </tile>
 <tile id="3" type="brick">
  <properties>
   <property name="breakable" type="bool" value="true"/>
   <property name="character" value="S"/>
   <property name="solid" type="bool" value="true"/>
  </properties>
 </tile>
 <tile id="4" type="platform">
  <properties>
   <property name="character" value="%"/>
   <property name="one_way" type="bool" value="true"/>
   <property name="solid" type="bool" value="false"/>
  </properties>
 </tile>
 <tile id="5" type="stalk">
  <properties>
   <property name="character" value="|"/>
   <property name="solid" type="bool" value="false"/>
  </properties>
 </tile>
 <tile id="6" type="start">
  <properties>
   <property name="character" value="M"/>
   <property name="solid" type="bool" value="false"/>
  </properties>
 </tile>
 <tile id="7" type="finish">
  <properties>
   <property name="character" value="F"/>
   <property name="solid" type="bool" value="false"/>
  </properties>
 </tile>
 <tile id="8" type="pipe">
  <properties>
   <property name="character" value="t"/>
   <property name="solid" type="bool" value="true"/>
  </properties>
 </tile>
 <tile id="9" type="pipe">
  <properties>
   <property name="character" value="t"/>
   <property name="solid" type="bool" value="true"/>
  </properties>
 </tile>
 <tile id="10" type="pipe">
  <properties>
   <property name="character" value="t"/>
   <property name="solid" type="bool" value="true"/>
  </properties>
 </tile>
 <tile id="11" type="pipe">
  <properties>
   <property name="character" value="t"/>
   <property name="solid" type="bool" value="true"/>
  </properties>
 </tile>
 <tile id="12" type="pipe">
  <properties>
   <property name="character" value="t"/>
   <property name="solid" type="bool" value="true"/>
  </properties>
 </tile>
 <tile id="13" type="pipe">
  <properties>
   <property name="character" value="t"/>
   <property name="solid" type="bool" value="true"/>
  </properties>
 </tile>
 <tile id="14" type="cannon">
  <properties>
   <property name="character" value="B"/>
   <property name="solid" type="bool" value="true"/>
  </properties>
 </tile>
 <tile id="15" type="cannon_base">
  <properties>
   <property name="character" value="b"/>
   <property name="solid" type="bool" value="true"/>
  </properties>
 </tile>
 <tile id="16" type="plant_pipe">
  <properties>
   <property name="character" value="T"/>
   <property name="holds" value="plant"/>
   <property name="solid" type="bool" value="true"/>
  </properties>
 </tile>
 <tile id="17" type="plant_pipe">
  <properties>
   <property name="character" value="T"/>
   <property name="holds" value="plant"/>
   <property name="solid" type="bool" value="true"/>
  </properties>
 </tile>
 <tile id="18" type="plant_pipe">
  <properties>
   <property name="character" value="T"/>
   <property name="holds" value="plant"/>
   <property name="solid" type="bool" value="true"/>
  </properties>
 </tile>
 <tile id="19" type="plant_pipe">
  <properties>
   <property name="character" value="T"/>
   <property name="holds" value="plant"/>
   <property name="solid" type="bool" value="true"/>
  </properties>
 </tile>
 <tile id="20" type="plant_pipe">
  <properties>
   <property name="character" value="T"/>
   <property name="holds" value="plant"/>
   <property name="solid" type="bool" value="true"/>
  </properties>
 </tile>
 <tile id="21" type="plant_pipe">
  <properties>
   <property name="character" value="T"/>
   <property name="holds" value="plant"/>
   <property name="solid" type="bool" value="true"/>
  </properties>
 </tile>
 <tile id="22" type="cannon">
  <properties>
   <property name="character" value="*"/>
   <property name="solid" type="bool" value="true"/>
  </properties>
 </tile>
 <tile id="23" type="cannon_base">
  <properties>
   <property name="character" value="*"/>
   <property name="solid" type="bool" value="true"/>
  </properties>
 </tile>
 <tile id="24" type="goomba">
  <properties>
   <property name="character" value="g"/>
   <property name="enemy" type="bool" value="true"/>
   <property name="solid" type="bool" value="false"/>
   <property name="winged" type="bool" value="false"/>
  </properties>
 </tile>
 <tile id="25" type="green_koopa">
  <properties>
   <property name="character" value="k"/>
   <property name="enemy" type="bool" value="true"/>
   <property name="solid" type="bool" value="false"/>
   <property name="winged" type="bool" value="false"/>
  </properties>
 </tile>
 <tile id="26" type="red_koopa">
  <properties>
   <property name="character" value="r"/>
   <property name="enemy" type="bool" value="true"/>
   <property name="solid" type="bool" value="false"/>
   <property name="winged" type="bool" value="false"/>
  </properties>
 </tile>
 <tile id="27" type="spiky">
  <properties>
   <property name="character" value="y"/>
   <property name="enemy" type="bool" value="true"/>
   <property name="solid" type="bool" value="false"/>
   <property name="winged" type="bool" value="false"/>
  </properties>
 </tile>
 <tile id="28" type="goomba">
  <properties>
   <property name="character" value="G"/>
   <property name="enemy" type="bool" value="true"/>
   <property name="solid" type="bool" value="false"/>
   <property name="winged" type="bool" value="true"/>
  </properties>
 </tile>
 <tile id="29" type="green_koopa">
  <properties>
   <property name="character" value="K"/>
   <property name="enemy" type="bool" value="true"/>
   <property name="solid" type="bool" value="false"/>
   <property name="winged" type="bool" value="true"/>
  </properties>
 </tile>
 <tile id="30" type="red_koopa">
  <properties>
   <property name="character" value="R"/>
   <property name="enemy" type="bool" value="true"/>
   <property name="solid" type="bool" value="false"/>
   <property name="winged" type="bool" value="true"/>
  </properties>
 </tile>
 <tile id="31" type="spiky">
  <properties>
   <property name="character" value="Y"/>
   <property name="enemy" type="bool" value="true"/>
   <property name="solid" type="bool" value="false"/>
   <property name="winged" type="bool" value="true"/>
  </properties>
 </tile>
 <tile id="32" type="coin">
  <properties>
   <property name="character" value="o"/>
   <property name="solid" type="bool" value="false"/>
  </properties>
 </tile>
 <tile id="33" type="coin_block">
  <properties>
   <property name="character" value="Q"/>
   <property name="holds" value="coin"/>
   <property name="solid" type="bool" value="true"/>
  </properties>
 </tile>
 <tile id="34" type="power_block">
  <properties>
   <property name="character" value="?"/>
   <property name="holds" value="power_up"/>
   <property name="solid" type="bool" value="true"/>
  </properties>
 </tile>
 <tile id="35" type="life_block">
  <properties>
   <property name="character" value="L"/>
   <property name="holds" value="life"/>
   <property name="solid" type="bool" value="true"/>
  </properties>
 </tile>
 <tile id="36" type="hidden_coin">
  <properties>
   <property name="character" value="2"/>
   <property name="holds" value="coin"/>
   <property name="solid" type="bool" value="false"/>
  </properties>
 </tile>
 <tile id="37" type="hidden_life">
  <properties>
   <property name="character" value="1"/>
   <property name="holds" value="life"/>
   <property name="solid" type="bool" value="false"/>
  </properties>
 </tile>
 <tile id="38" type="used_block">
  <properties>
   <property name="character" value="D"/>
   <property name="solid" type="bool" value="true"/>
  </properties>
 </tile>
 <tile id="39" type="goomba">
  <properties>
   <property name="character" value="E"/>
   <property name="enemy" type="bool" value="true"/>
   <property name="solid" type="bool" value="false"/>
   <property name="winged" type="bool" value="false"/>
  </properties>
 </tile>
 <tile id="40" type="pipe">
  <properties>
   <property name="character" value="&lt;"/>
   <property name="solid" type="bool" value="true"/>
  </properties>
 </tile>
 <tile id="41" type="pipe">
  <properties>
   <property name="character" value="&gt;"/>
   <property name="solid" type="bool" value="true"/>
  </properties>
 </tile>
 <tile id="42" type="pipe">
  <properties>
   <property name="character" value="["/>
   <property name="solid" type="bool" value="true"/>
  </properties>
 </tile>
 <tile id="43" type="pipe">
  <properties>
   <property name="character" value="]"/>
   <property name="solid" type="bool" value="true"/>
  </properties>
 </tile>
 <tile id="44" type="coin_block">
  <properties>
   <property name="character" value="!"/>
   <property name="holds" value="coin"/>
   <property name="solid" type="bool" value="true"/>
  </properties>
 </tile>
 <tile id="45" type="coin_block">
  <properties>
   <property name="character" value="C"/>
   <property name="holds" value="coin"/>
   <property name="solid" type="bool" value="true"/>
  </properties>
 </tile>
 <tile id="46" type="power_block">
  <properties>
   <property name="character" value="@"/>
   <property name="holds" value="power_up"/>
   <property name="solid" type="bool" value="true"/>
  </properties>
 </tile>
 <tile id="47" type="power_block">
  <properties>
   <property name="character" value="U"/>
   <property name="holds" value="power_up"/>
   <property name="solid" type="bool" value="true"/>
  </properties>
 </tile>
</tileset>
